package belfry

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/belfry-gateway/belfry/sdk/go/internal/api"
)

// The models of the calls that support staff make.
type (
	// HistoryPage has Items, newest first. Next is empty on the last page.
	// Retention may have removed the items that were stored up to ForgottenUntil.
	HistoryPage = api.HistoryPage
	// HistoryItem is what became of an item. A time that was not recorded is zero.
	HistoryItem = api.HistoryItem
	// ReachAttempt is the Outcome of a step Via a channel.
	ReachAttempt = api.ReachAttempt
	// RemovedReason says why an item is gone.
	RemovedReason = api.RemovedReason
	// EventPage has Items, newest first. Next is empty on the last page.
	EventPage = api.EventPage
	// StoredEvent is an event with its content as it is now.
	StoredEvent = api.StoredEvent
	// TenantPage has some of the app's Tenants. Next is empty on the last page.
	TenantPage = api.TenantPage
	// UserPage has some of a tenant's Users. Next is empty on the last page.
	UserPage = api.UserPage

	// Stats are an app's traffic and backlogs, across all replicas.
	Stats = api.Stats
	// ConnectionCounts are open connections by transport.
	ConnectionCounts = api.ConnectionCounts
	// StatsMinute has the Events and Connections of the minute that starts At.
	StatsMinute = api.StatsMinute
	// Backlog is what is Waiting in the store, or for a channel.
	Backlog = api.Backlog
	// SourceStats say whether a source is Up, and its Lag.
	SourceStats = api.SourceStats

	// KeyInfo has an API key's App, Name and Scopes.
	KeyInfo = api.KeyInfo
	// Scope is something that an API key may do.
	Scope = api.Scope
)

// The values of RemovedReason.
const (
	RemovedDeleted   = api.RemovedReasonDeleted
	RemovedReplaced  = api.RemovedReasonReplaced
	RemovedExpired   = api.RemovedReasonExpired
	RemovedRetracted = api.RemovedReasonRetracted
)

// The values of Scope.
const (
	ScopePublish = api.ScopePublish
	ScopeRead    = api.ScopeRead
	ScopeManage  = api.ScopeManage
)

// HistoryQuery chooses from a user's history. Every field is optional.
type HistoryQuery struct {
	EventID, Type string
	// Since is included, and Until is not.
	Since, Until time.Time
	// Limit is 50 by default, and at most 200.
	Limit int
	// Page is the last reply's Next.
	Page string
}

// History returns one page of what became of a user's items, gone ones included.
// A page may be short, or empty, and still have a Next.
func (c *Client) History(ctx context.Context, tenant, user string, query HistoryQuery) (page HistoryPage, err error) {
	params := &api.GetHistoryParams{
		Tenant: tenant, User: user, EventID: query.EventID, Type: query.Type,
		Since: timeParameter(query.Since), Until: timeParameter(query.Until), Limit: query.Limit, Page: query.Page,
	}
	err = c.caller.send(ctx, nil, &page, func(io.Reader) (*http.Request, error) {
		return api.NewGetHistoryRequest(c.caller.base, params)
	})
	return page, err
}

// EventQuery chooses from a tenant's events. Every field is optional.
type EventQuery struct {
	ID, Type string
	Status   Status
	// Since is included, and Until is not.
	Since, Until time.Time
	// Limit is 50 by default, and at most 200.
	Limit int
	// Page is the last reply's Next.
	Page string
}

// SearchEvents returns one page of a tenant's durable events. A page may be
// short, or empty, and still have a Next.
func (c *Client) SearchEvents(ctx context.Context, tenant string, query EventQuery) (page EventPage, err error) {
	params := &api.SearchEventsParams{
		Tenant: tenant, ID: query.ID, Type: query.Type, Status: query.Status,
		Since: timeParameter(query.Since), Until: timeParameter(query.Until), Limit: query.Limit, Page: query.Page,
	}
	err = c.caller.send(ctx, nil, &page, func(io.Reader) (*http.Request, error) {
		return api.NewSearchEventsRequest(c.caller.base, params)
	})
	return page, err
}

func timeParameter(at time.Time) string {
	if at.IsZero() {
		return ""
	}
	return at.UTC().Format(time.RFC3339Nano)
}

// Tenants returns one page of the app's tenants. page is "" or the last Next.
func (c *Client) Tenants(ctx context.Context, page string) (tenants TenantPage, err error) {
	err = c.caller.send(ctx, nil, &tenants, func(io.Reader) (*http.Request, error) {
		return api.NewListTenantsRequest(c.caller.base, &api.ListTenantsParams{Page: page})
	})
	return tenants, err
}

// Users returns one page of the users who have an inbox and whose ids start with
// prefix. page is "" or the last Next.
func (c *Client) Users(ctx context.Context, tenant, prefix, page string) (users UserPage, err error) {
	err = c.caller.send(ctx, nil, &users, func(io.Reader) (*http.Request, error) {
		return api.NewListUsersRequest(c.caller.base, &api.ListUsersParams{Tenant: tenant, Prefix: prefix, Page: page})
	})
	return users, err
}

// Stats returns the app's figures, which are a few seconds old at most.
func (c *Client) Stats(ctx context.Context) (stats Stats, err error) {
	err = c.caller.send(ctx, nil, &stats, func(io.Reader) (*http.Request, error) { return api.NewGetStatsRequest(c.caller.base) })
	return stats, err
}

// Key says whose API key the client has, and what it may do.
func (c *Client) Key(ctx context.Context) (key KeyInfo, err error) {
	err = c.caller.send(ctx, nil, &key, func(io.Reader) (*http.Request, error) { return api.NewGetKeyRequest(c.caller.base) })
	return key, err
}
