package handler

import (
	"context"
	"net/http"

	"github.com/cloudwego/hertz/pkg/app"

	"github.com/belfry-gateway/belfry/biz/email"
	"github.com/belfry-gateway/belfry/router_gen/model"
)

// GetProfile returns a user's address and name.
func (api *API) GetProfile(ctx context.Context, c *app.RequestContext, params model.GetProfileParams) error {
	id, err := namedInbox(ctx, params.Tenant, params.User)
	if err != nil {
		return err
	}
	contact, err := api.Contacts.Contact(ctx, id)
	if err != nil {
		return err
	}
	return reply(c, http.StatusOK, model.Profile{Email: contact.Profile.Email, Name: contact.Profile.Name})
}

// PutProfile replaces a user's address and name.
func (api *API) PutProfile(ctx context.Context, c *app.RequestContext, params model.PutProfileParams) error {
	id, err := namedInbox(ctx, params.Tenant, params.User)
	if err != nil {
		return err
	}
	body, err := api.readAtMost(ctx, c, smallBodyBytes)
	if err != nil {
		return err
	}
	profile, err := email.ParseProfile(body)
	if err != nil {
		return err
	}
	return noContent(c, api.Contacts.SetProfile(ctx, id, profile))
}
