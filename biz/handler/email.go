package handler

import (
	"context"
	"net/http"

	"github.com/cloudwego/hertz/pkg/app"

	"github.com/belfry-gateway/belfry/biz/email"
	"github.com/belfry-gateway/belfry/router_gen/model"
)

// ShowUnsubscribe asks before anything changes, since scanners open every link in a message.
func (api *API) ShowUnsubscribe(_ context.Context, c *app.RequestContext, params model.ShowUnsubscribeParams) error {
	return replyUnsubscribePage(c, api.Unsubscriber.Ask(orZero(params.Token)))
}

// Unsubscribe serves both that page's button and a mail program's own.
func (api *API) Unsubscribe(ctx context.Context, c *app.RequestContext, params model.UnsubscribeParams) error {
	page, err := api.Unsubscriber.Unsubscribe(ctx, orZero(params.Token))
	if err != nil {
		return err
	}
	return replyUnsubscribePage(c, page)
}

func replyUnsubscribePage(c *app.RequestContext, page *email.Page) error {
	body, err := page.HTML()
	if err != nil {
		return err
	}
	status := http.StatusOK
	if page.State == email.StateInvalid {
		status = http.StatusBadRequest
	}
	c.Header("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'")
	// The page's address holds the token.
	c.Header("Referrer-Policy", "no-referrer")
	c.Header("X-Content-Type-Options", "nosniff")
	c.Data(status, "text/html; charset=utf-8", body)
	return nil
}
