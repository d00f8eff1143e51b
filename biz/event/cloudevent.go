package event

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"slices"

	"github.com/belfry-gateway/belfry/biz/document"
	"github.com/belfry-gateway/belfry/internal/errs"
)

// sharedAttributes mean the same in a CloudEvent as in a plain event. All but
// type and data are extensions there.
var sharedAttributes = []string{"type", "data", "tenant", "title", "body", "url", "category", "key", "delivery", "traceparent"}

// renamedAttributes are extensions whose plain names CloudEvents does not allow.
var renamedAttributes = map[string]string{
	"time":          "occurred_at",
	"deliverat":     "deliver_at",
	"expiresat":     "expires_at",
	"schemaversion": "schema_version",
}

func isCloudEvent(members []document.Member) bool {
	return slices.ContainsFunc(members, func(member document.Member) bool { return member.Name == "specversion" })
}

// readCloudEvent reads structured JSON of CloudEvents 1.0.
func (e *Event) readCloudEvent(members []document.Member, options *Options) error {
	var id, source, subject string
	for _, member := range members {
		var err error
		switch name, value := member.Name, member.Value; name {
		case "specversion":
			_, err = value.Choice(name, "1.0")
		case "id":
			id, err = value.Label(name)
		case "source":
			source, err = value.Text(name)
		case "subject":
			subject, err = value.Name(name)
		case "data_base64":
			err = e.readEncodedData(value, options)
		case "datacontenttype", "dataschema":
		default:
			err = e.readAttribute(member, options)
		}
		if err != nil {
			return err
		}
	}
	e.ID, e.Users = cloudEventID(source, id), []string{subject}
	return cmp.Or(requireAttribute("id", id), requireAttribute("source", source), requireAttribute("subject", subject))
}

func (e *Event) readAttribute(member document.Member, options *Options) error {
	field, renamed := renamedAttributes[member.Name]
	if !renamed && !slices.Contains(sharedAttributes, member.Name) {
		// Any hop may add an extension, so an unknown one is never refused.
		e.UnknownFields++
		return nil
	}
	return e.readField(cmp.Or(field, member.Name), member, options)
}

func (e *Event) readEncodedData(value document.Value, options *Options) error {
	const field = "data_base64"
	text, err := value.Text(field)
	if err != nil {
		return err
	}
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil || !json.Valid(data) {
		return errs.InvalidField.Field(field, "must be JSON in base64, since clients get data as JSON")
	}
	e.Data, err = document.Value(data).Payload(field, options.Limits.Nesting)
	return err
}

func requireAttribute(name, value string) error {
	if value == "" {
		return errs.MissingField.Field(name, "is required in a CloudEvent, whose subject is the user to notify")
	}
	return nil
}

// cloudEventID joins the two, since an id is unique only within its source.
func cloudEventID(source, id string) string {
	joined := source + "#" + id
	if CheckID("id", joined) == nil {
		return joined
	}
	sum := sha256.Sum256([]byte(joined))
	return "sha256:" + hex.EncodeToString(sum[:])
}
