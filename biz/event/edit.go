package event

import (
	"cmp"
	"time"

	"github.com/belfry-gateway/belfry/biz/document"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/internal/errs"
)

// ParseEdit validates a change to an event's content or schedule.
func ParseEdit(raw []byte, limits *config.Limits) (inbox.Patch, error) {
	patch := inbox.Patch{MaxBytes: int(limits.EventBytes)}
	fields, err := document.Fields(raw, "title", "body", "url", "data", "actor", "actions", "deliver_at")
	if err != nil {
		return patch, err
	}
	if len(fields) == 0 {
		return patch, errs.MissingField.New("an edit needs at least one of title, body, url, data, actor, actions and deliver_at")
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
	if err != nil {
		return patch, err
	}
	if value := fields["deliver_at"]; value != nil {
		patch.DeliverAt = new(time.Time)
		if *patch.DeliverAt, err = value.Time("deliver_at"); err != nil {
			return patch, err
		}
	}
	patch.Display, err = readDisplayEdit(fields["actor"], fields["actions"])
	return patch, err
}

// readDisplayEdit turns an empty actor or list of actions into the null that removes it.
func readDisplayEdit(actor, actions document.Value) (*[]byte, error) {
	if actor == nil && actions == nil {
		return nil, nil
	}
	read := func(value document.Value, reader func(*Event, document.Value, *Options) ([]byte, error)) ([]byte, error) {
		if value == nil {
			return nil, nil
		}
		encoded, err := reader(&Event{}, value, &Options{})
		if encoded == nil {
			encoded = []byte("null")
		}
		return encoded, err
	}
	var edit display
	var actorErr, actionsErr error
	edit.actor, actorErr = read(actor, (*Event).readActor)
	edit.actions, actionsErr = read(actions, (*Event).readActions)
	return new(edit.encode()), cmp.Or(actorErr, actionsErr)
}
