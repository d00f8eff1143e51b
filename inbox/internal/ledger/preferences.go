package ledger

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/go-json-experiment/json"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
	"github.com/belfry-gateway/belfry/internal/identity"
)

const noPreferences = `{"categories":{},"topics":{}}`

// errUnchanged rolls back the inbox that a patch without effect has created.
var errUnchanged = errors.New("the patch changes nothing")

// readPreferences returns the stored JSON.
func readPreferences(reader sqldb.Reader, id identity.Inbox) (document []byte, version int64, err error) {
	err = reader.Query("preferences", sqldb.IntoValues(&version, &document), id.Key())
	if version == 0 {
		document = []byte(noPreferences)
	}
	return document, version, err
}

func parsePreferences(document []byte, version int64) (inbox.Preferences, error) {
	parsed := inbox.Preferences{Categories: map[string]inbox.Switches{}, Topics: map[string]inbox.Switches{}}
	if err := json.Unmarshal(document, &parsed); err != nil {
		return inbox.Preferences{}, sqldb.RolledBack(fmt.Errorf("read preferences: %w", err))
	}
	for _, entries := range []map[string]inbox.Switches{parsed.Categories, parsed.Topics} {
		maps.DeleteFunc(entries, func(_ string, switches inbox.Switches) bool { return switches == inbox.Switches{} })
	}
	parsed.Version = version
	return parsed, nil
}

// Preferences implements inbox.Preferrer.
func (s *Store) Preferences(ctx context.Context, id identity.Inbox) (preferences inbox.Preferences, err error) {
	err = s.DB.Read(ctx, "preferences", func(reader sqldb.Reader) error {
		document, version, err := readPreferences(reader, id)
		if err == nil {
			preferences, err = parsePreferences(document, version)
		}
		return err
	})
	return preferences, err
}

// QueuePreferences queues the reading of those that inboxes have. The next flush fills the map.
func QueuePreferences(tx sqldb.Snapshot, inboxes []int64) map[int64]*inbox.Preferences {
	found := map[int64]*inbox.Preferences{}
	tx.Queue("preferences_of_inboxes", func(row sqldb.Row) error {
		var id, version int64
		var document []byte
		if err := row.Scan(&id, &version, &document); err != nil {
			return err
		}
		preferences, err := parsePreferences(document, version)
		found[id] = &preferences
		return err
	}, sqldb.SortedSet(inboxes))
	return found
}

// PatchPreferences implements inbox.Preferrer.
func (s *Store) PatchPreferences(ctx context.Context, id identity.Inbox, patch []byte, check func(*inbox.Preferences) error) (inbox.Preferences, error) {
	return s.patchPreferences(ctx, id, patch, check, true)
}

// PatchExistingPreferences implements inbox.Linker.
func (s *Store) PatchExistingPreferences(ctx context.Context, id identity.Inbox, patch []byte, check func(*inbox.Preferences) error) (inbox.Preferences, error) {
	return s.patchPreferences(ctx, id, patch, check, false)
}

func (s *Store) patchPreferences(ctx context.Context, id identity.Inbox, patch []byte, check func(*inbox.Preferences) error, create bool) (inbox.Preferences, error) {
	var result inbox.Preferences
	err := s.Change(ctx, "patch_preferences", func(book *Book) error {
		if create {
			book.Tx.Exec("lock_or_create_heads", []string{id.Key()}, book.Tx.Now())
		}
		book.LockWith("lock_head", id.Key())
		before, version, err := readPreferences(book.Tx, id)
		if err != nil {
			return err
		}
		if len(book.heads) == 0 {
			return inbox.ErrNoInbox
		}
		merged, err := jsonpatch.MergePatch(before, patch)
		if err != nil {
			return sqldb.RolledBack(fmt.Errorf("patch preferences: %w", err))
		}
		if result, err = parsePreferences(merged, version); err == nil && check != nil {
			err = check(&result)
		}
		if err != nil {
			return err
		}
		document, err := json.Marshal(&result, json.Deterministic(true))
		switch {
		case err != nil:
			return sqldb.RolledBack(fmt.Errorf("encode preferences: %w", err))
		case bytes.Equal(document, before):
			return errUnchanged
		}
		result.Version = book.appendPreferences(book.heads[0], document, mutesOf(&result))
		return nil
	})
	if err != nil && !errors.Is(err, errUnchanged) {
		return inbox.Preferences{}, err
	}
	return result, nil
}

// appendPreferences returns their version. The entry holds no copy of them, so a
// log costs the same however large they are.
func (b *Book) appendPreferences(h *Head, document []byte, mutes NameSet) int64 {
	at := b.advance(h)
	h.appended = append(h.appended, inbox.Entry{Position: at, Kind: inbox.EntryPreferences, Preferences: document})
	b.others.Add(h.ID, at.Seq, at.Tag, int64(inbox.EntryPreferences), int64(0), "", []byte(nil))
	b.Tx.Exec("save_preferences", h.ID, at.Seq, document)
	// The column is never NULL again, which tells Postgres that the inbox has preferences to erase.
	b.Tx.Exec("save_mutes", h.ID, append([]byte{}, mutes...))
	b.Tx.Exec("release_held", h.ID, b.Tx.Now())
	return at.Seq
}
