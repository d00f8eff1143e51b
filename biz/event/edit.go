package event

import (
	"cmp"

	"github.com/belfry-gateway/belfry/biz/document"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/internal/errs"
)

// ParseEdit validates a change to an event's content.
func ParseEdit(raw []byte, limits *config.Limits) (inbox.Patch, error) {
	patch := inbox.Patch{MaxBytes: int(limits.EventBytes)}
	fields, err := document.Fields(raw, "title", "body", "url", "data")
	if err != nil {
		return patch, err
	}
	if len(fields) == 0 {
		return patch, errs.MissingField.New("an edit needs at least one of title, body, url and data")
	}
	if value := fields["data"]; value != nil {
		patch.Data = new([]byte)
		*patch.Data, err = value.Payload("data", limits.Nesting)
	}
	text := func(name string, into **string) (err error) {
		if value := fields[name]; value != nil {
			*into = new(string)
			**into, err = value.Text(name)
		}
		return err
	}
	err = cmp.Or(checkSize(document.Trim(raw), nil, limits), err, text("title", &patch.Title), text("body", &patch.Body), text("url", &patch.URL))
	return patch, err
}
