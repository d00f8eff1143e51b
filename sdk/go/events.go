package belfry

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"time"

	"github.com/belfry-gateway/belfry/sdk/go/internal/api"
)

// Report returns an event's status and receipts.
func (c *Client) Report(ctx context.Context, tenant, id string) (report EventReport, err error) {
	err = c.caller.send(ctx, nil, &report, func(io.Reader) (*http.Request, error) {
		return api.NewGetEventRequest(c.caller.base, &api.GetEventParams{Tenant: tenant, ID: id})
	})
	return report, err
}

// Edit is a change to an event. A nil field stays as it is, and new("") removes
// a text.
type Edit struct {
	Title *string         `json:"title,omitempty"`
	Body  *string         `json:"body,omitempty"`
	URL   *string         `json:"url,omitempty"`
	Data  json.RawMessage `json:"data,omitempty"`
	// Actor and Actions are each replaced as a whole. An empty one that is not nil removes it.
	Actor   *Actor       `json:"actor,omitempty"`
	Actions []ItemAction `json:"actions,omitzero"`
	// DeliverAt moves a scheduled event. Once its delivery has begun, the Reason is "not_scheduled".
	DeliverAt time.Time `json:"deliver_at,omitzero"`
}

// Edit changes an event in every inbox. Items keep their place and state.
func (c *Client) Edit(ctx context.Context, tenant, id string, edit Edit) error {
	return c.caller.send(ctx, edit, nil, func(body io.Reader) (*http.Request, error) {
		return api.NewEditEventRequestWithBody(c.caller.base, &api.EditEventParams{Tenant: tenant, ID: id}, jsonType, body)
	})
}

// Retract removes an event everywhere, even one that has not arrived yet.
func (c *Client) Retract(ctx context.Context, tenant, id string) error {
	return c.caller.send(ctx, nil, nil, func(io.Reader) (*http.Request, error) {
		return api.NewRetractEventRequest(c.caller.base, &api.RetractEventParams{Tenant: tenant, ID: id})
	})
}
