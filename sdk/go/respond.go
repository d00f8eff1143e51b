package belfry

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/belfry-gateway/belfry/sdk/go/internal/api"
)

// Choose records one of an item's actions, and marks the item read. The first
// choice wins: another one is an *Error with the Reason "already_chosen".
func (i *Inbox) Choose(ctx context.Context, itemID, actionID string) (result ChoiceResult, err error) {
	params := &api.ChooseActionParams{App: i.caller.app, Tenant: i.tenant, User: i.user}
	err = i.caller.send(ctx, api.Choice{ID: itemID, Action: actionID}, &result, func(body io.Reader) (*http.Request, error) {
		return api.NewChooseActionRequestWithBody(i.caller.base, params, jsonType, body)
	})
	return result, err
}

// Click marks up to 1,000 items read, and records that they were clicked.
func (i *Inbox) Click(ctx context.Context, itemIDs ...string) (Counts, error) {
	if len(itemIDs) == 0 {
		return i.Counts(ctx)
	}
	var result api.ActionResult
	params := &api.ClickItemsParams{App: i.caller.app, Tenant: i.tenant, User: i.user}
	err := i.caller.send(ctx, api.Click{Ids: itemIDs}, &result, func(body io.Reader) (*http.Request, error) {
		return api.NewClickItemsRequestWithBody(i.caller.base, params, jsonType, body)
	})
	return result.Counts, err
}

// Snooze archives up to 1,000 items until a time, when each returns as a new, unread item.
func (i *Inbox) Snooze(ctx context.Context, until time.Time, itemIDs ...string) (Counts, error) {
	if len(itemIDs) == 0 {
		return i.Counts(ctx)
	}
	var result api.ActionResult
	params := &api.SnoozeItemsParams{App: i.caller.app, Tenant: i.tenant, User: i.user}
	err := i.caller.send(ctx, api.Snooze{Ids: itemIDs, Until: until}, &result, func(body io.Reader) (*http.Request, error) {
		return api.NewSnoozeItemsRequestWithBody(i.caller.base, params, jsonType, body)
	})
	return result.Counts, err
}
