package handler

import (
	"context"

	"github.com/cloudwego/hertz/pkg/app"

	"github.com/belfry-gateway/belfry/internal/errs"
	"github.com/belfry-gateway/belfry/router_gen/model"
)

// ImportEvents is not served yet.
func (*API) ImportEvents(context.Context, *app.RequestContext) error {
	return errs.RouteNotFound.New("this route is not served yet")
}

// SearchEvents is not served yet.
func (*API) SearchEvents(context.Context, *app.RequestContext, model.SearchEventsParams) error {
	return errs.RouteNotFound.New("this route is not served yet")
}

// GetKey is not served yet.
func (*API) GetKey(context.Context, *app.RequestContext) error {
	return errs.RouteNotFound.New("this route is not served yet")
}

// GetStats is not served yet.
func (*API) GetStats(context.Context, *app.RequestContext) error {
	return errs.RouteNotFound.New("this route is not served yet")
}

// ListTenants is not served yet.
func (*API) ListTenants(context.Context, *app.RequestContext, model.ListTenantsParams) error {
	return errs.RouteNotFound.New("this route is not served yet")
}

// ListUsers is not served yet.
func (*API) ListUsers(context.Context, *app.RequestContext, model.ListUsersParams) error {
	return errs.RouteNotFound.New("this route is not served yet")
}

// ExportUser is not served yet.
func (*API) ExportUser(context.Context, *app.RequestContext, model.ExportUserParams) error {
	return errs.RouteNotFound.New("this route is not served yet")
}

// GetHistory is not served yet.
func (*API) GetHistory(context.Context, *app.RequestContext, model.GetHistoryParams) error {
	return errs.RouteNotFound.New("this route is not served yet")
}
