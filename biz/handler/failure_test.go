package handler

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"testing"

	"github.com/cloudwego/hertz/pkg/app"
	"github.com/cloudwego/hertz/pkg/common/config"
	"github.com/cloudwego/hertz/pkg/common/ut"
	"github.com/cloudwego/hertz/pkg/route"

	"github.com/belfry-gateway/belfry/biz/middleware"
)

const secret = "postgres://belfry:hunter2@db"

type brokenAPI struct {
	*API
	fail func() error
}

func (b brokenAPI) Livez(context.Context, *app.RequestContext) error { return b.fail() }

func TestAPanicOrAnUnknownErrorReachesTheLogAndNotTheCaller(t *testing.T) {
	for name, fail := range map[string]func() error{
		"panic": func() error { panic(secret) },
		"error": func() error { return errors.New(secret) },
	} {
		var log strings.Builder
		engine := route.NewEngine(config.NewOptions(nil))
		middleware.Mount(engine, brokenAPI{&API{}, fail}, middleware.Options{Logger: slog.New(slog.NewTextHandler(&log, nil))})
		reply := ut.PerformRequest(engine, http.MethodGet, "/livez", nil)
		body, id := reply.Body.String(), reply.Header().Get(middleware.RequestIDHeader)
		if reply.Code != http.StatusInternalServerError || !strings.Contains(body, `"reason":"internal"`) || strings.Contains(body, "hunter2") {
			t.Errorf("%s: got %d %s", name, reply.Code, body)
		}
		if id == "" || !strings.Contains(body, id) || !strings.Contains(log.String(), id) || !strings.Contains(log.String(), secret) {
			t.Errorf("%s: the request %q cannot be traced from %s to %s", name, id, body, log.String())
		}
	}
}
