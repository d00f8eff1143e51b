package middleware

import (
	"cmp"
	"context"

	"github.com/cloudwego/hertz/pkg/app"

	"github.com/belfry-gateway/belfry/biz/document"
	"github.com/belfry-gateway/belfry/biz/event"
	"github.com/belfry-gateway/belfry/internal/errs"
	"github.com/belfry-gateway/belfry/internal/query"
)

// The routes' tags, which say who may call them.
const (
	tagBackend = "backend"
	tagInbox   = "inbox"
	tagApp     = "app"
	tagStream  = "stream"
	tagLink    = "link"
	tagProbe   = "probe"
)

func (m *chain) authenticate(ctx context.Context, c *app.RequestContext) error {
	call := CallOf(ctx)
	tag := call.Route.Tag
	if tag == tagLink || tag == tagProbe || call.Route == unmatched {
		return nil
	}
	key := bearer(c)
	if call.Key = m.Auth.Key(key); call.Key != nil {
		call.App = call.Key.App
		return m.admitBackend(c, call)
	}
	switch {
	case tag != tagBackend:
		return m.admitClient(ctx, c, call)
	case key == "":
		return errs.CredentialsMissing.New("this route needs the header Authorization: Bearer <API key>")
	}
	return errs.APIKeyInvalid.New("the API key is not known; this route takes an app's API key, not a user's token")
}

// names are the parameters that say whose inbox a request is for.
type names struct{ app, tenant, user *string }

func readNames(c *app.RequestContext) (given names, err error) {
	args := c.QueryArgs()
	err = cmp.Or(query.Bind(args, "app", &given.app), query.Bind(args, "tenant", &given.tenant), query.Bind(args, "user", &given.user))
	return given, err
}

func (m *chain) admitBackend(c *app.RequestContext, call *Call) error {
	if err := m.confirmOrigin(c, call.App); err != nil {
		return err
	}
	if call.Route.Tag == tagStream {
		return errs.TokenInvalid.New("a stream takes a user's token, not an API key")
	}
	if err := authorize(call); err != nil {
		return err
	}
	if err := query.RefuseUnknown(c.QueryArgs(), call.Route.Query); err != nil || call.Route.Tag == tagBackend {
		return err
	}
	given, err := readNames(c)
	if err != nil {
		return err
	}
	if err := agree("app", given.app, call.App.Name); err != nil {
		return err
	}
	if call.Route.Tag == tagApp {
		return nil
	}
	tenant, err := event.Tenant(call.App, given.tenant)
	if err != nil {
		return err
	}
	if given.user == nil {
		return errs.MissingField.Field("user", "is required with an API key, as in ?user=42")
	}
	call.Inbox = tenant.Inbox(*given.user)
	return document.CheckName("user", *given.user)
}

func (m *chain) admitClient(ctx context.Context, c *app.RequestContext, call *Call) error {
	given, err := readNames(c)
	if err != nil {
		return err
	}
	appName := ""
	if given.app != nil {
		appName = *given.app
	}
	claims, err := m.verifyToken(ctx, c, appName)
	if err != nil {
		return err
	}
	if err := m.confirmOrigin(c, claims.App); err != nil {
		return err
	}
	call.App, call.Inbox, call.Token = claims.App, claims.Inbox, &claims
	return cmp.Or(agree("tenant", given.tenant, call.Inbox.Tenant), agree("user", given.user, call.Inbox.User))
}

func agree(parameter string, given *string, proven string) error {
	if given == nil || *given == proven {
		return nil
	}
	if err := document.CheckName(parameter, *given); err != nil {
		return err
	}
	return errs.IdentityMismatch.Field(parameter, "is not the one that the credentials name")
}

// refuseRevoked reads the store, so it comes after the limits. A stream needs
// no such read, since its first page brings the answer.
func (m *chain) refuseRevoked(ctx context.Context, _ *app.RequestContext) error {
	if call := CallOf(ctx); call.Token != nil && call.Route.Tag != tagStream {
		return m.Sessions.RefuseRevoked(ctx, call.Token)
	}
	return nil
}
