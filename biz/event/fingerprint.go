package event

import (
	"crypto/sha256"
	"encoding/binary"
	"strconv"

	"github.com/belfry-gateway/belfry/inbox"
)

// fingerprint covers what a repeat must have in common with the first publish.
// Fingerprints are stored, so this layout is fixed: a new field may only be
// appended, and only when it is present.
func fingerprint(event *inbox.Event) inbox.Fingerprint {
	encoded := make([]byte, 0, 1024)
	text := func(value string) {
		encoded = append(binary.AppendUvarint(encoded, uint64(len(value))), value...)
	}
	number := func(value int64) { encoded = binary.AppendVarint(encoded, value) }

	for _, value := range []string{event.Type, event.Title, event.Body, event.URL, event.Category, event.Key, event.Topic} {
		text(value)
	}
	number(int64(len(event.Data)))
	encoded = append(encoded, event.Data...)
	number(event.SchemaVersion)
	// An event with neither users nor a topic is for everyone.
	number(int64(len(event.Users)))
	for _, user := range event.Users {
		text(user)
	}
	number(event.DeliverAt.UnixMicro())
	var escalation inbox.Escalation
	if event.Escalation != nil {
		escalation = *event.Escalation
	}
	number(int64(escalation.After))
	text(string(escalation.Unless))
	if len(event.Display) > 0 || event.GroupTitle != "" || len(event.Except) > 0 || event.Steps != nil {
		text(string(event.Display))
		text(event.GroupTitle)
		number(int64(len(event.Except)))
		for _, user := range event.Except {
			text(user)
		}
	}
	if event.Steps != nil {
		number(int64(len(event.Steps)))
		for _, step := range event.Steps {
			number(int64(step.After))
			text(string(step.Unless))
			text(string(step.Via))
			text(strconv.FormatBool(step.Digest))
		}
	}

	sum := sha256.Sum256(encoded)
	return inbox.Fingerprint(sum[:len(inbox.Fingerprint{})])
}
