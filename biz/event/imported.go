package event

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"github.com/belfry-gateway/belfry/biz/document"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/errs"
)

const (
	// clockSkew is how far another system's clock may be ahead.
	clockSkew = time.Minute
	// unnamed stands in for an id that is derived once the event has been read.
	unnamed = "unnamed"
)

// importedFields are those that an imported event shares with a published one.
var importedFields = []string{
	"id", "type", "tenant", "users", "title", "body", "url", "category", "data", "key",
	"expires_at", "occurred_at", "schema_version", "actor", "actions", "group_title", "traceparent", "tracestate",
}

// ParseImport is ParseBatch for past notifications.
func ParseImport(raw []byte, options Options) ([]Parsed, error) {
	return parseEach(raw, options, parseImported)
}

// parseImported keeps the past out of the fingerprint, so that a later export
// from the same system, in which more has been read, is a repeat.
func parseImported(raw []byte, options Options) (*Event, error) {
	members, err := document.Object(raw)
	if err != nil {
		return nil, err
	}
	var past inbox.Import
	shared := append(make([]byte, 0, len(raw)), '{')
	hasID, hasUsers := options.DefaultID != "", false
	for _, member := range members {
		if !slices.Contains(importedFields, member.Name) {
			if err := readPast(&past, member); err != nil {
				return nil, err
			}
			continue
		}
		hasID, hasUsers = hasID || member.Name == "id", hasUsers || member.Name == "users"
		if len(shared) > 1 {
			shared = append(shared, ',')
		}
		shared = append(append(shared, `"`+member.Name+`":`...), member.Value...)
	}
	if !hasUsers {
		return nil, errs.MissingField.Field("users", `is required, as in "users": ["42"]`)
	}
	if !hasID {
		options.DefaultID = unnamed
	}
	parsed, err := Parse(append(shared, '}'), options)
	if err != nil {
		return nil, err
	}
	past.Seen = past.Seen || past.Read
	if parsed.Import = &past; !hasID {
		parsed.ID = derivedID(parsed)
	}
	return parsed, nil
}

// readPast reads a field that only an import has, or says why the member cannot be imported.
func readPast(past *inbox.Import, member document.Member) (err error) {
	name, value := member.Name, member.Value
	switch name {
	case "created_at":
		past.CreatedAt, err = readCreatedAt(value)
	case "seen":
		past.Seen, err = readFlag(name, value)
	case "read":
		past.Read, err = readFlag(name, value)
	case "archived":
		past.Archived, err = readFlag(name, value)
	case "delivery":
		if string(value) != `"durable"` {
			err = errs.InvalidField.Field(name, "must be durable in an import, which is stored")
		}
	case "topic", "everyone", "except":
		if string(value) != "false" {
			err = errs.InvalidField.Field(name, "cannot be imported, since a past notification names its users")
		}
	case "deliver_at":
		err = errs.InvalidField.Field(name, "cannot be imported; give created_at for the past, and publish what is still to come")
	case "escalate":
		err = errs.InvalidField.Field(name, "cannot be imported, since an import alerts nobody")
	default:
		err = new(Event).unknown(member, &Options{}, strings.Join(importedFields, ", ")+", created_at, seen, read, archived")
	}
	return err
}

func readCreatedAt(value document.Value) (time.Time, error) {
	at, err := value.Time("created_at")
	switch {
	case err != nil || at.IsZero():
	case at.After(time.Now().Add(clockSkew)):
		err = errs.InvalidField.Field("created_at", "must not be in the future, as %s is", at.Format(time.RFC3339))
	case at.Unix() <= 0:
		err = errs.InvalidField.Field("created_at", "must be after the start of 1970, which %s is not", at.Format(time.RFC3339))
	}
	return at, err
}

// readFlag also takes 0 and 1, as databases without booleans export them.
func readFlag(field string, value document.Value) (bool, error) {
	if text := string(value); text == "0" || text == "1" {
		return text == "1", nil
	}
	return value.Bool(field)
}

// derivedID is the same whenever an event is imported. Ids are stored, so this layout is fixed.
func derivedID(e *Event) string {
	encoded := binary.AppendVarint(slices.Clone(e.Fingerprint[:]), e.Import.CreatedAt.UnixMicro())
	sum := sha256.Sum256(binary.AppendVarint(encoded, e.OccurredAt.UnixMicro()))
	return "import-" + hex.EncodeToString(sum[:16])
}
