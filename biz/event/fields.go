package event

import (
	"strings"

	"github.com/belfry-gateway/belfry/biz/document"
	"github.com/belfry-gateway/belfry/internal/errs"
)

const (
	maxIDBytes   = 255
	maxTypeBytes = 128
	knownFields  = "id, type, tenant, users, topic, everyone, title, body, url, category, data, delivery, key, " +
		"deliver_at, expires_at, occurred_at, schema_version, traceparent, tracestate, escalate, actor, actions, except, group_title"
)

func (e *Event) readPlain(members []document.Member, options *Options) error {
	for _, member := range members {
		if err := e.readField(member.Name, member, options); err != nil {
			return err
		}
	}
	return nil
}

// readField sets a field from a member, which errors name.
func (e *Event) readField(field string, member document.Member, options *Options) (err error) {
	name, value := member.Name, member.Value
	switch field {
	case "id":
		if e.ID, err = value.Label(name); err == nil {
			err = CheckID(name, e.ID)
		}
	case "type":
		e.Type, err = readType(name, value)
	case "tenant":
		e.Tenant.Name, err = value.Name(name)
	case "users":
		if e.Users, err = value.NamesUpTo(name, MaxUsers); err == nil && (len(e.Users) == 0 || len(e.Users) > MaxUsers) {
			err = errs.InvalidField.Field(name, "must have at least one user and at most %d", MaxUsers)
		}
	case "topic":
		e.Topic, err = readType(name, value)
	case "everyone":
		e.Everyone, err = value.Bool(name)
	case "title":
		e.Title, err = value.Text(name)
	case "body":
		e.Body, err = value.Text(name)
	case "url":
		e.URL, err = value.Text(name)
	case "category":
		e.Category, err = value.Text(name)
	case "data":
		e.Data, err = value.Payload(name, options.Limits.Nesting)
	case "delivery":
		var delivery string
		delivery, err = value.Choice(name, "durable", "live")
		e.Live = delivery == "live"
	case "key":
		e.Key, err = value.Label(name)
	case "deliver_at":
		e.DeliverAt, err = value.Time(name)
	case "expires_at":
		e.ExpiresAt, err = value.Time(name)
	case "occurred_at":
		e.OccurredAt, err = value.Time(name)
	case "schema_version":
		e.SchemaVersion, err = value.Positive(name)
	case "traceparent":
		e.Traceparent, _ = value.Text(name) // broken trace context refuses no event
	case "tracestate":
		e.Tracestate, _ = value.Text(name) // likewise
	case "escalate":
		err = e.readEscalation(value, options)
	case "actor", "actions", "except", "group_title":
		err = e.readOptional(field, value, options)
	default:
		err = e.unknown(member, options, knownFields)
	}
	return err
}

func (e *Event) unknown(member document.Member, options *Options, known string) error {
	if options.Lenient {
		e.UnknownFields++
		return nil
	}
	for _, word := range []string{"user", "recipient", "subscriber"} {
		if strings.HasPrefix(member.Name, word) || member.Name == "to" {
			return errs.UnknownField.Field(errs.Excerpt(member.Spelled), `is not a known field; recipients are written "users": ["42"]`)
		}
	}
	return document.Unknown(member, known)
}

func (e *Event) unknownWithin(parent string, member document.Member, options *Options, known string) error {
	return e.unknown(document.Member{Name: parent + "." + member.Name, Spelled: parent + "." + member.Spelled}, options, known)
}

func readType(field string, value document.Value) (string, error) {
	text, err := value.Text(field)
	if err != nil {
		return "", err
	}
	return text, CheckType(field, text)
}

// CheckType refuses what cannot be a type or a topic.
func CheckType(field, text string) error {
	foreign := func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune("._:/-", r)
	}
	if text == "" || len(text) > maxTypeBytes || strings.ContainsFunc(text, foreign) {
		return errs.InvalidField.Field(field, "must be 1 to %d of A-Z, a-z, 0-9 and ._:/-, not %q", maxTypeBytes, errs.Excerpt(text))
	}
	return nil
}

// CheckID refuses what cannot be an event's id.
func CheckID(field, id string) error {
	if id == "" || len(id) > maxIDBytes || strings.ContainsFunc(id, func(r rune) bool { return r < ' ' || r > '~' }) {
		return errs.InvalidField.Field(field, "must be 1 to %d printable ASCII characters", maxIDBytes)
	}
	return nil
}
