package handler

import (
	"context"
	"net/http"

	"github.com/cloudwego/hertz/pkg/app"

	"github.com/belfry-gateway/belfry/biz/document"
	"github.com/belfry-gateway/belfry/biz/middleware"
	"github.com/belfry-gateway/belfry/router_gen/model"
)

const (
	defaultDirectoryPageSize = 100
	maxDirectoryPageSize     = 1000
)

// GetKey tells an API key about itself.
func (*API) GetKey(ctx context.Context, c *app.RequestContext) error {
	key := middleware.CallOf(ctx).Key
	return reply(c, http.StatusOK, model.KeyInfo{
		App: key.App.Name, Name: key.Name, RequireTenant: key.App.RequireTenant,
		Scopes: enumModel[model.Scope](key.Scopes), Channels: enumModel[model.Via](key.App.Channels()),
	})
}

func enumModel[Enum ~string](names []string) []Enum {
	values := make([]Enum, len(names))
	for i, name := range names {
		values[i] = Enum(name)
	}
	return values
}

// ListTenants lists one page of the app's tenants.
func (api *API) ListTenants(ctx context.Context, c *app.RequestContext, params model.ListTenantsParams) error {
	after, limit, err := directoryPage(params.Page, params.Limit)
	if err != nil {
		return err
	}
	return replyLoaded(ctx, c, limit*bytesPerName, func() (model.TenantPage, error) {
		tenants, next, err := api.Finder.Tenants(ctx, middleware.CallOf(ctx).App.Name, after, limit)
		return model.TenantPage{Tenants: append([]string{}, tenants...), Next: nextNamePage([]string{next}, next != "")}, err
	})
}

// ListUsers lists one page of a tenant's users.
func (api *API) ListUsers(ctx context.Context, c *app.RequestContext, params model.ListUsersParams) error {
	tenant, err := namedTenant(ctx, params.Tenant)
	prefix := orZero(params.Prefix)
	if err == nil && prefix != "" {
		err = document.CheckName("prefix", prefix)
	}
	if err != nil {
		return err
	}
	after, limit, err := directoryPage(params.Page, params.Limit)
	if err != nil {
		return err
	}
	return replyLoaded(ctx, c, limit*bytesPerName, func() (model.UserPage, error) {
		users, more, err := api.Finder.Users(ctx, tenant, prefix, after, limit)
		return model.UserPage{Users: append([]string{}, users...), Next: nextNamePage(users, more && err == nil)}, err
	})
}

func directoryPage(page *string, size *int) (after string, limit int, err error) {
	if limit, err = pageSize(size, defaultDirectoryPageSize, maxDirectoryPageSize); err != nil {
		return "", 0, err
	}
	return namePage(page, &limit)
}
