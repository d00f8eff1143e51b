package middleware

import (
	"context"
	"net/http"

	"github.com/cloudwego/hertz/pkg/app"

	"github.com/belfry-gateway/belfry/biz/auth"
	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/internal/errs"
)

const (
	allowOriginHeader      = "Access-Control-Allow-Origin"
	allowCredentialsHeader = "Access-Control-Allow-Credentials"
	exposeHeadersHeader    = "Access-Control-Expose-Headers"
)

// StreamHeaders are the reply headers that a stream repeats once it has left Hertz.
var StreamHeaders = []string{RequestIDHeader, "Vary", allowOriginHeader, allowCredentialsHeader, exposeHeadersHeader}

// checkOrigin lets through an origin that any app allows, so that a page can
// read why its token failed. confirmOrigin narrows that once the app is known.
func (m *chain) checkOrigin(ctx context.Context, c *app.RequestContext) error {
	origin := string(c.GetHeader("Origin"))
	if origin == "" {
		return nil
	}
	c.Header("Vary", "Origin")
	if !auth.SameOrigin(origin, string(c.Host())) && !m.Auth.AnyAppAllowsOrigin(origin) {
		if CallOf(ctx).Route.Tag == tagLink {
			return nil // A mail program posts from anywhere, and the link's signature is the proof.
		}
		return refuseOrigin(origin)
	}
	c.Header(allowOriginHeader, origin)
	c.Header(allowCredentialsHeader, "true")
	c.Header(exposeHeadersHeader, "Retry-After, Idempotent-Replayed, "+RequestIDHeader)
	if string(c.Method()) == http.MethodOptions {
		c.Header("Access-Control-Allow-Methods", "GET, POST, PUT, PATCH, DELETE")
		allowed := "Authorization, Content-Type, Last-Event-ID, Idempotency-Key, Traceparent, Tracestate, " + RequestIDHeader
		if asked := c.GetHeader("Access-Control-Request-Headers"); len(asked) > 0 {
			// Tracing and monitoring scripts add headers of their own.
			allowed += ", " + string(asked)
		}
		c.Header("Access-Control-Allow-Headers", allowed)
		c.Header("Access-Control-Max-Age", "7200")
		c.AbortWithStatus(http.StatusNoContent)
	}
	return nil
}

func (m *chain) confirmOrigin(c *app.RequestContext, owner *config.App) error {
	origin := string(c.GetHeader("Origin"))
	if origin == "" || auth.SameOrigin(origin, string(c.Host())) || m.Auth.AllowsOrigin(owner, origin) {
		return nil
	}
	for _, name := range []string{allowOriginHeader, allowCredentialsHeader, exposeHeadersHeader} {
		c.Response.Header.Del(name)
	}
	return refuseOrigin(origin)
}

func refuseOrigin(origin string) error {
	return errs.OriginNotAllowed.New("the origin %q is not among the app's allowed_origins", errs.Excerpt(origin))
}
