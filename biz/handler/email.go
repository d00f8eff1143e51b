package handler

import (
	"context"

	"github.com/cloudwego/hertz/pkg/app"

	"github.com/belfry-gateway/belfry/internal/errs"
	"github.com/belfry-gateway/belfry/router_gen/model"
)

// ShowUnsubscribe is not served yet.
func (*API) ShowUnsubscribe(context.Context, *app.RequestContext, model.ShowUnsubscribeParams) error {
	return errs.RouteNotFound.New("this route is not served yet")
}

// Unsubscribe is not served yet.
func (*API) Unsubscribe(context.Context, *app.RequestContext, model.UnsubscribeParams) error {
	return errs.RouteNotFound.New("this route is not served yet")
}
