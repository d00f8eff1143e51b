package handler

import (
	"context"
	"encoding/json"
	"io"

	"github.com/cloudwego/hertz/pkg/app"

	"github.com/belfry-gateway/belfry/conn/frame"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/httpd"
	"github.com/belfry-gateway/belfry/router_gen/model"
)

// exportEnd is the kind of the last line, by which a file shows that it is whole.
const exportEnd = "end"

// exportLine starts with its kind, and has its item and preferences in the bytes that frames give them.
type exportLine struct {
	Kind string `json:"kind"`
	model.ExportRecord
	Item        json.RawMessage    `json:"item,omitempty"`
	Preferences *inbox.Preferences `json:"preferences,omitempty"`
}

// ExportUser streams all that is held about a user, a page of the store's at a time.
func (api *API) ExportUser(ctx context.Context, c *app.RequestContext, params model.ExportUserParams) error {
	id, err := namedInbox(ctx, params.Tenant, params.User)
	if err != nil {
		return err
	}
	if err := httpd.Room(ctx).Grow(supportPageBytes); err != nil {
		return err
	}
	c.SetContentType("application/x-ndjson")
	c.Header("X-Content-Type-Options", "nosniff")
	return httpd.Stream(c, func(body io.Writer) error {
		encoder, records := json.NewEncoder(body), 0
		encoder.SetEscapeHTML(false)
		err := api.Exporter.Export(ctx, id, func(record *inbox.ExportRecord) error {
			line, err := exportModel(record)
			if err != nil {
				return err
			}
			records++
			return encoder.Encode(line)
		})
		if err != nil {
			return err
		}
		return encoder.Encode(model.ExportRecord{Kind: exportEnd, Records: &records})
	})
}

func exportModel(record *inbox.ExportRecord) (line exportLine, err error) {
	line.Kind, line.Topic, line.Preferences = string(record.Kind), record.Topic, record.Preferences
	line.Endpoint, line.SubscribedAt = record.Subscription.Endpoint, timeModel(record.Subscription.SubscribedAt)
	line.RevokedAt = timeModel(record.RevokedAt)
	if record.Item != nil {
		line.Item = frame.AppendItem(nil, record.Item)
	}
	if record.History != nil {
		line.History = new(historyModel(record.History))
	}
	if record.Kind == inbox.ExportProfile {
		line.Profile = &model.Profile{Email: record.Profile.Email, Name: record.Profile.Name}
	}
	if record.DeadLetter != nil {
		line.DeadLetter = new(deadLetterModel(record.DeadLetter))
	}
	if record.Event != nil {
		line.Event = new(model.StoredEvent)
		*line.Event, err = storedEventModel(record.Event)
	}
	return line, err
}
