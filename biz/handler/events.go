package handler

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"github.com/cloudwego/hertz/pkg/app"

	"github.com/belfry-gateway/belfry/biz/event"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/errs"
	"github.com/belfry-gateway/belfry/internal/identity"
	"github.com/belfry-gateway/belfry/router_gen/model"
)

// GetEvent reports an event's status and receipts.
func (api *API) GetEvent(ctx context.Context, c *app.RequestContext, params model.GetEventParams) error {
	tenant, err := tenantOfEvent(ctx, params)
	if err != nil {
		return err
	}
	report, err := api.Reporter.Report(ctx, tenant, params.ID)
	if err != nil {
		return err
	}
	return reply(c, http.StatusOK, model.EventReport{
		ID:         params.ID,
		Status:     model.EventStatus(report.Status),
		Recipients: report.Recipients,
		Delivered:  report.Delivered,
		Seen:       report.Seen,
		Read:       report.Read,
	})
}

// EditEvent changes an event's content in every inbox, or moves its schedule.
func (api *API) EditEvent(ctx context.Context, c *app.RequestContext, params model.EditEventParams) error {
	tenant, err := tenantOfEvent(ctx, model.GetEventParams(params))
	if err != nil {
		return err
	}
	body, err := api.readBody(ctx, c)
	if err != nil {
		return err
	}
	patch, err := event.ParseEdit(body, api.Limits)
	if err != nil {
		return err
	}
	err = api.Editor.Edit(ctx, tenant, params.ID, patch)
	if errors.Is(err, inbox.ErrExpired) {
		return errs.EventExpired.Field("deliver_at", "must be earlier than the event's expires_at")
	}
	return noContent(c, err)
}

// RetractEvent removes an event everywhere.
func (api *API) RetractEvent(ctx context.Context, c *app.RequestContext, params model.RetractEventParams) error {
	tenant, err := tenantOfEvent(ctx, model.GetEventParams(params))
	if err != nil {
		return err
	}
	return noContent(c, api.Editor.Retract(ctx, tenant, params.ID))
}

func tenantOfEvent(ctx context.Context, params model.GetEventParams) (identity.Tenant, error) {
	tenant, err := namedTenant(ctx, params.Tenant)
	return tenant, cmp.Or(err, event.CheckID("id", params.ID))
}
