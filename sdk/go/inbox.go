package belfry

import (
	"context"
	"io"
	"net/http"

	"github.com/belfry-gateway/belfry/sdk/go/internal/api"
)

// Inbox is one user's inbox. Get one from [Client.Inbox] or [NewUser].
type Inbox struct {
	caller *caller
	// tenant and user are empty if a token names them.
	tenant, user string
}

// Inbox returns a user's inbox, for the backend to read and change.
func (c *Client) Inbox(tenant, user string) *Inbox {
	return &Inbox{caller: c.caller, tenant: tenant, user: user}
}

// ListQuery chooses items. Every field is optional.
type ListQuery struct {
	Status   Filter
	Category string
	// Categories keeps the items in any of them, or in Category.
	Categories []string
	Type       string
	// IDs are item ids.
	IDs []string
	// Limit is 50 by default, and at most 200.
	Limit int
	// Page is the last reply's Next.
	Page string
	// Peek creates no inbox. The page of one that does not exist has no Cursor.
	Peek bool
}

// List returns one page of items.
func (i *Inbox) List(ctx context.Context, query ListQuery) (page InboxPage, err error) {
	params := &api.ListInboxParams{
		App: i.caller.app, Tenant: i.tenant, User: i.user,
		Status: query.Status, Type: query.Type, ID: query.IDs, Limit: query.Limit, Page: query.Page,
	}
	if query.Peek {
		params.Peek = &query.Peek
	}
	err = i.caller.send(ctx, nil, &page, func(io.Reader) (*http.Request, error) {
		request, err := api.NewListInboxRequest(i.caller.base, params)
		if err != nil {
			return nil, err
		}
		values := request.URL.Query()
		for _, category := range append([]string{query.Category}, query.Categories...) {
			if category != "" {
				values.Add("category", category)
			}
		}
		request.URL.RawQuery = values.Encode()
		return request, nil
	})
	return page, err
}

// Counts returns the exact counts, less archived items.
func (i *Inbox) Counts(ctx context.Context) (Counts, error) { return i.counts(ctx, "") }

// CountsByCategory is Counts with Categories filled in.
func (i *Inbox) CountsByCategory(ctx context.Context) (Counts, error) {
	return i.counts(ctx, api.CountInboxParamsByCategory)
}

func (i *Inbox) counts(ctx context.Context, by api.CountInboxParamsBy) (counts Counts, err error) {
	err = i.caller.send(ctx, nil, &counts, func(io.Reader) (*http.Request, error) {
		return api.NewCountInboxRequest(i.caller.base, &api.CountInboxParams{App: i.caller.app, Tenant: i.tenant, User: i.user, By: by})
	})
	return counts, err
}

// Act applies an action to up to 1,000 items, and skips unknown ids.
func (i *Inbox) Act(ctx context.Context, action Action, itemIDs ...string) (Counts, error) {
	if len(itemIDs) == 0 {
		return i.Counts(ctx)
	}
	return i.act(ctx, action, api.Selection{Ids: itemIDs})
}

// ActUpTo applies an action to an item and all older ones.
func (i *Inbox) ActUpTo(ctx context.Context, action Action, itemID string) (Counts, error) {
	return i.act(ctx, action, api.Selection{UpTo: itemID})
}

func (i *Inbox) act(ctx context.Context, action Action, selection api.Selection) (Counts, error) {
	if err := checkSegment("an action", string(action)); err != nil {
		return Counts{}, err
	}
	var result api.ActionResult
	params := &api.ActOnInboxParams{App: i.caller.app, Tenant: i.tenant, User: i.user}
	err := i.caller.send(ctx, selection, &result, func(body io.Reader) (*http.Request, error) {
		return api.NewActOnInboxRequestWithBody(i.caller.base, action, params, jsonType, body)
	})
	return result.Counts, err
}

// Ack marks the items up to a cursor as delivered.
func (i *Inbox) Ack(ctx context.Context, cursor string) error {
	params := &api.AckInboxParams{App: i.caller.app, Tenant: i.tenant, User: i.user}
	return i.caller.send(ctx, api.Ack{Cursor: cursor}, nil, func(body io.Reader) (*http.Request, error) {
		return api.NewAckInboxRequestWithBody(i.caller.base, params, jsonType, body)
	})
}
