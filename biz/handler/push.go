package handler

import (
	"context"
	"net/http"

	"github.com/cloudwego/hertz/pkg/app"

	"github.com/belfry-gateway/belfry/biz/middleware"
	"github.com/belfry-gateway/belfry/biz/push"
	"github.com/belfry-gateway/belfry/internal/errs"
	"github.com/belfry-gateway/belfry/router_gen/model"
)

// pushBodyBytes leaves ample room for the longest endpoint.
const pushBodyBytes = 16 << 10

func (api *API) pushSender(ctx context.Context) (*push.Sender, error) {
	if sender := api.Push.Of(middleware.CallOf(ctx).App.Name); sender != nil {
		return sender, nil
	}
	return nil, errs.PushNotConfigured.New("the app has no push.private_key; `belfry push-key` makes one")
}

// GetPushKey returns the key with which browsers subscribe.
func (api *API) GetPushKey(ctx context.Context, c *app.RequestContext, _ model.GetPushKeyParams) error {
	sender, err := api.pushSender(ctx)
	if err != nil {
		return err
	}
	return reply(c, http.StatusOK, model.PushKey{PublicKey: sender.PublicKey()})
}

// AddPushSubscription has a user's pushes sent to a browser.
func (api *API) AddPushSubscription(ctx context.Context, c *app.RequestContext, _ model.AddPushSubscriptionParams) error {
	sender, err := api.pushSender(ctx)
	if err != nil {
		return err
	}
	body, err := api.readAtMost(ctx, c, pushBodyBytes)
	if err != nil {
		return err
	}
	subscription, err := sender.ParseSubscription(body)
	if err != nil {
		return err
	}
	return noContent(c, api.Contacts.Subscribe(ctx, middleware.CallOf(ctx).Inbox, subscription))
}

// RemovePushSubscription works whatever the app's settings are now.
func (api *API) RemovePushSubscription(ctx context.Context, c *app.RequestContext, _ model.RemovePushSubscriptionParams) error {
	body, err := api.readAtMost(ctx, c, pushBodyBytes)
	if err != nil {
		return err
	}
	endpoint, err := push.ParseEndpoint(body)
	if err != nil {
		return err
	}
	return noContent(c, api.Contacts.Unsubscribe(ctx, middleware.CallOf(ctx).Inbox, endpoint))
}

// ClickPush records a click on a notification.
func (api *API) ClickPush(ctx context.Context, c *app.RequestContext) error {
	body, err := api.readAtMost(ctx, c, pushBodyBytes)
	if err != nil {
		return err
	}
	click, err := push.ParseClick(api.Links, body)
	if err != nil {
		return err
	}
	if err := api.Sessions.Limit(click.Inbox); err != nil {
		return err
	}
	return noContent(c, click.Record(ctx, api.Lister, api.Responder))
}
