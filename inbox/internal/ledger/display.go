package ledger

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
	"github.com/belfry-gateway/belfry/internal/identity"
)

type identified struct {
	ID string `json:"id"`
}

// displayIDs is all that the store reads of inbox.Content.Display.
type displayIDs struct {
	Actor   identified   `json:"actor"`
	Actions []identified `json:"actions"`
}

// readDisplay finds no ids in a display that is absent, or has another shape.
func readDisplay(display []byte) displayIDs {
	var ids displayIDs
	if json.Unmarshal(display, &ids) != nil {
		return displayIDs{}
	}
	return ids
}

func offersAction(display []byte, action string) bool {
	return slices.Contains(readDisplay(display).Actions, identified{action})
}

// ActorID is empty if the display shows no actor, or one without an id.
func ActorID(display []byte) string {
	if len(display) == 0 {
		return ""
	}
	return readDisplay(display).Actor.ID
}

// ActorAlone returns a display without any other member.
func ActorAlone(display []byte) ([]byte, error) {
	members, err := membersOf(display)
	if err != nil || members["actor"] == nil {
		return nil, err
	}
	return slices.Concat([]byte(`{"actor":`), members["actor"], []byte("}")), nil
}

// actorDigest is the column by which the erasure of a user finds the events that show them.
func actorDigest(tenant identity.Tenant, display []byte) []byte {
	if id := ActorID(display); id != "" {
		return Digest(NameIn(tenant, id))
	}
	return nil
}

// patchDisplay replaces whole members, and returns display itself if none differs.
func patchDisplay(display, patch []byte) ([]byte, error) {
	members, err := membersOf(display)
	if err != nil {
		return nil, err
	}
	replacements, err := membersOf(patch)
	if err != nil {
		return nil, err
	}
	changed := false
	for name, value := range replacements {
		before := members[name]
		if members[name] = value; value.Kind() == 'n' {
			delete(members, name)
		}
		changed = changed || !bytes.Equal(before, members[name])
	}
	switch {
	case !changed:
		return display, nil
	case len(members) == 0:
		return nil, nil
	}
	return json.Marshal(members, json.Deterministic(true), jsontext.PreserveRawStrings(true))
}

func membersOf(object []byte) (map[string]jsontext.Value, error) {
	members := map[string]jsontext.Value{}
	if len(object) == 0 {
		return members, nil
	}
	if err := json.Unmarshal(object, &members); err != nil {
		return nil, sqldb.RolledBack(fmt.Errorf("read an event's display fields: %w", err))
	}
	return members, nil
}
