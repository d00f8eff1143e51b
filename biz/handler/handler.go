// Package handler turns requests into calls of the use cases, and their results
// into replies.
package handler

import (
	"context"

	"github.com/cloudwego/hertz/pkg/app"

	"github.com/belfry-gateway/belfry/biz/deadletter"
	"github.com/belfry-gateway/belfry/biz/email"
	"github.com/belfry-gateway/belfry/biz/health"
	"github.com/belfry-gateway/belfry/biz/publish"
	"github.com/belfry-gateway/belfry/biz/push"
	"github.com/belfry-gateway/belfry/biz/session"
	"github.com/belfry-gateway/belfry/biz/stats"
	"github.com/belfry-gateway/belfry/conn"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/internal/identity"
	"github.com/belfry-gateway/belfry/internal/link"
	"github.com/belfry-gateway/belfry/internal/ratelimit"
	"github.com/belfry-gateway/belfry/presence"
	router "github.com/belfry-gateway/belfry/router_gen"
)

// API serves every route. Its fields are set before the first request.
type API struct {
	Limits           *config.Limits
	TenantPublishes  *ratelimit.Limiter[identity.Tenant]
	TenantRecipients *ratelimit.Limiter[identity.Tenant]
	Publisher        *publish.Publisher
	Replayer         *deadletter.Replayer
	Sessions         *session.Sessions
	Hub              *conn.Hub
	Presence         presence.Tracker
	Health           *health.Monitor
	Links            *link.Signer
	Unsubscriber     *email.Unsubscriber
	Push             interface{ Of(app string) *push.Sender }
	Stats            *stats.Recorder

	Lister      inbox.Lister
	Actor       inbox.Actor
	Responder   inbox.Responder
	Preferrer   inbox.Preferrer
	Contacts    inbox.Contacts
	Acker       inbox.Acker
	Editor      inbox.Editor
	Reporter    inbox.Reporter
	Topics      inbox.Topics
	Memberships inbox.Memberships
	Eraser      inbox.Eraser
	DeadLetters inbox.DeadLetters
	Historian   inbox.Historian
	Finder      inbox.Finder
	Exporter    inbox.Exporter
	Backlogs    inbox.Backlogs
}

var _ router.Extension = (*API)(nil)

// Livez answers while the process runs.
func (api *API) Livez(_ context.Context, c *app.RequestContext) error {
	status, body := api.Health.Live()
	return reply(c, status, body)
}

// Readyz says whether this replica should get traffic.
func (api *API) Readyz(_ context.Context, c *app.RequestContext) error {
	status, body := api.Health.Ready()
	return reply(c, status, body)
}
