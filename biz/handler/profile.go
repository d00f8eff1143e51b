package handler

import (
	"context"

	"github.com/cloudwego/hertz/pkg/app"

	"github.com/belfry-gateway/belfry/internal/errs"
	"github.com/belfry-gateway/belfry/router_gen/model"
)

// GetProfile is not served yet.
func (*API) GetProfile(context.Context, *app.RequestContext, model.GetProfileParams) error {
	return errs.RouteNotFound.New("this route is not served yet")
}

// PutProfile is not served yet.
func (*API) PutProfile(context.Context, *app.RequestContext, model.PutProfileParams) error {
	return errs.RouteNotFound.New("this route is not served yet")
}
