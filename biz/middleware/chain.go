// Package middleware is what every request passes through before its handler.
package middleware

import (
	"context"
	"errors"
	"log/slog"

	"github.com/cloudwego/hertz/pkg/app"
	"github.com/cloudwego/hertz/pkg/route"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/belfry-gateway/belfry/biz/auth"
	"github.com/belfry-gateway/belfry/biz/session"
	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/internal/errs"
	"github.com/belfry-gateway/belfry/internal/httpd"
	router "github.com/belfry-gateway/belfry/router_gen"
)

// Options configures the chain.
type Options struct {
	// Deprecated: Apps is not read. Auth knows the apps, also after a reload.
	Apps     map[string]*config.App
	Auth     *auth.Authenticator
	Sessions *session.Sessions
	Logger   *slog.Logger
	Metrics  prometheus.Registerer
}

// Handler serves the routes, and answers for one that failed.
type Handler interface {
	router.Handler
	Fail(ctx context.Context, c *app.RequestContext, err error)
}

// unmatched stands for the route of a request that has none.
var unmatched = &router.Route{Name: "unmatched"}

// step serves a request, or returns why not.
type step func(ctx context.Context, c *app.RequestContext) error

type chain struct {
	Options
	handler Handler
	metrics *metrics
}

// Mount adds every route to the engine, and answers for paths that have none.
// It panics if the API's definition leaves a route without its scopes.
func Mount(engine *route.Engine, handler Handler, options Options) {
	m := &chain{Options: options, handler: handler, metrics: newMetrics(options.Metrics)}
	routes := router.Routes()
	if err := checkScopes(routes); err != nil {
		panic(err)
	}
	for _, route := range routes {
		steps := m.around(route, func(ctx context.Context, c *app.RequestContext) error {
			return route.Serve(ctx, c, handler)
		})
		for _, method := range methodsOf(route) {
			engine.Handle(method, route.Path, steps...)
		}
	}
	engine.NoRoute(m.around(unmatched, func(_ context.Context, c *app.RequestContext) error {
		return errs.RouteNotFound.New("no route has the path %q", errs.Excerpt(string(c.Path())))
	})...)
	engine.NoMethod(m.around(unmatched, func(_ context.Context, c *app.RequestContext) error {
		path := string(c.Path())
		allowed := allowedMethods(engine.Routes(), path)
		c.Header("Allow", allowed)
		return errs.MethodNotAllowed.New("the path %q does not take %s; it takes %s", errs.Excerpt(path), errs.Excerpt(string(c.Method())), allowed)
	})...)
}

// around is the order of the middleware.
func (m *chain) around(route *router.Route, serve step) []app.HandlerFunc {
	return []app.HandlerFunc{
		identify(route),
		traceRequest,
		m.recoverPanic,
		m.observe,
		m.run(m.checkOrigin),
		m.run(m.authenticate),
		m.run(m.limit),
		m.run(m.refuseRevoked),
		m.run(serve),
	}
}

func (m *chain) run(next step) app.HandlerFunc {
	return func(ctx context.Context, c *app.RequestContext) {
		if err := next(ctx, c); err != nil {
			m.fail(ctx, c, err)
		}
	}
}

func (m *chain) fail(ctx context.Context, c *app.RequestContext, err error) {
	CallOf(ctx).Err = err
	c.Abort()
	if !errors.Is(err, httpd.ErrCutOff) {
		m.handler.Fail(ctx, c, err)
	}
}

func (m *chain) limit(ctx context.Context, _ *app.RequestContext) error {
	if call := CallOf(ctx); call.Token != nil {
		httpd.Room(ctx).ChargeTo(&call.Inbox)
		return m.Sessions.Limit(call.Inbox)
	}
	return nil
}
