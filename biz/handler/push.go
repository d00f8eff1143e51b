package handler

import (
	"context"

	"github.com/cloudwego/hertz/pkg/app"

	"github.com/belfry-gateway/belfry/internal/errs"
	"github.com/belfry-gateway/belfry/router_gen/model"
)

// GetPushKey is not served yet.
func (*API) GetPushKey(context.Context, *app.RequestContext, model.GetPushKeyParams) error {
	return errs.RouteNotFound.New("this route is not served yet")
}

// AddPushSubscription is not served yet.
func (*API) AddPushSubscription(context.Context, *app.RequestContext, model.AddPushSubscriptionParams) error {
	return errs.RouteNotFound.New("this route is not served yet")
}

// RemovePushSubscription is not served yet.
func (*API) RemovePushSubscription(context.Context, *app.RequestContext, model.RemovePushSubscriptionParams) error {
	return errs.RouteNotFound.New("this route is not served yet")
}

// ClickPush is not served yet.
func (*API) ClickPush(context.Context, *app.RequestContext) error {
	return errs.RouteNotFound.New("this route is not served yet")
}
