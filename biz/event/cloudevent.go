package event

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"slices"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/belfry-gateway/belfry/biz/document"
	"github.com/belfry-gateway/belfry/internal/errs"
	"github.com/belfry-gateway/belfry/internal/identity"
)

// sharedAttributes mean the same in a CloudEvent as in a plain event. All but
// type and data are extensions there.
var sharedAttributes = []string{"type", "data", "tenant", "title", "body", "url", "category", "key", "delivery", "traceparent", "tracestate"}

// renamedAttributes are extensions whose plain names CloudEvents does not allow.
var renamedAttributes = map[string]string{
	"time":          "occurred_at",
	"deliverat":     "deliver_at",
	"expiresat":     "expires_at",
	"schemaversion": "schema_version",
}

// optionalAttributes are extensions that another hop may use for something else,
// so a wrong one is ignored.
var optionalAttributes = map[string]string{"actor": "actor", "actions": "actions", "grouptitle": "group_title"}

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
			err = e.readEncodedData(value, dataFormat(members), options)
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
	if field, optional := optionalAttributes[member.Name]; optional {
		// An attribute cannot be an object or an array, so those come as their JSON.
		if text, err := member.Value.Text(field); err == nil && field != "group_title" && json.Valid([]byte(text)) {
			member.Value = document.Trim([]byte(text))
		}
		return e.readOptional(field, member.Value, &Options{Lenient: true})
	}
	field, renamed := renamedAttributes[member.Name]
	if !renamed && !slices.Contains(sharedAttributes, member.Name) {
		// Any hop may add an extension, so an unknown one is never refused.
		e.UnknownFields++
		return nil
	}
	if field == "schema_version" {
		// Any attribute may come as its text, as all do in binary mode.
		if digits, err := member.Value.Label(member.Name); err == nil && identity.IsInteger(digits) {
			member.Value = document.Value(digits)
		}
	}
	return e.readField(cmp.Or(field, member.Name), member, options)
}

func dataFormat(members []document.Member) format {
	for _, member := range members {
		if member.Name == "datacontenttype" {
			contentType, _ := member.Value.Text(member.Name) // what is not text states nothing
			return formatOf(contentType)
		}
	}
	return formatUnstated
}

// readEncodedData turns bytes into the JSON that clients get: JSON stays as it
// is, text becomes a string, and other bytes a string in base64.
func (e *Event) readEncodedData(value document.Value, format format, options *Options) error {
	const field = "data_base64"
	text, err := value.Text(field)
	if err != nil {
		return err
	}
	data, err := base64.StdEncoding.DecodeString(text)
	switch {
	case err != nil:
		return errs.InvalidField.Field(field, "must be base64")
	case len(data) == 0:
		return nil
	case json.Valid(data):
		value = data
	case format == formatJSON, format == formatText && !utf8.Valid(data):
		return errs.InvalidField.Field(field, "does not hold the JSON, or the text in UTF-8, that datacontenttype says")
	case format != formatBytes && utf8.Valid(data):
		value, _ = jsontext.AppendQuote(nil, data) // it fails only on invalid UTF-8
	}
	e.Data, err = value.Payload(field, options.Limits.Nesting)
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
