package handler

import (
	"cmp"
	"context"

	"github.com/cloudwego/hertz/pkg/app"

	"github.com/belfry-gateway/belfry/biz/middleware"
	"github.com/belfry-gateway/belfry/biz/preferences"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/router_gen/model"
)

// GetPreferences returns a user's preferences.
func (api *API) GetPreferences(ctx context.Context, c *app.RequestContext, _ model.GetPreferencesParams) error {
	call := middleware.CallOf(ctx)
	return replyLoaded(ctx, c, 0, func() (model.PreferencesResult, error) {
		current, err := api.Preferrer.Preferences(ctx, call.Inbox)
		return preferencesModel(current, call.App), err
	})
}

// PatchPreferences merges a change into a user's preferences.
func (api *API) PatchPreferences(ctx context.Context, c *app.RequestContext, _ model.PatchPreferencesParams) error {
	body, err := api.readAtMost(ctx, c, smallBodyBytes)
	if err != nil {
		return err
	}
	call := middleware.CallOf(ctx)
	patch, err := preferences.Parse(body, call.App)
	if err != nil {
		return err
	}
	current, err := api.Preferrer.PatchPreferences(ctx, call.Inbox, patch.JSON, patch.Check)
	if err != nil {
		return err
	}
	return replyLoaded(ctx, c, 0, func() (model.PreferencesResult, error) { return preferencesModel(current, call.App), nil })
}

func preferencesModel(current inbox.Preferences, owner *config.App) model.PreferencesResult {
	result := model.PreferencesResult{
		Categories: switchesModel(current.Categories),
		Topics:     switchesModel(current.Topics),
		Version:    current.Version,
		Available:  make(map[string]model.Category, len(owner.Categories)),
		Channels:   []string{"inbox"},
	}
	for _, via := range []inbox.Via{inbox.ViaPush, inbox.ViaEmail} {
		if owner.Has(via) {
			result.Channels = append(result.Channels, string(via))
		}
	}
	if current.QuietHours != (inbox.QuietHours{}) {
		result.QuietHours = new(model.QuietHours(current.QuietHours))
	}
	if current.TimeZone != "" {
		result.TimeZone = &current.TimeZone
	}
	for name, category := range owner.Categories {
		result.Available[name] = model.Category{Label: cmp.Or(category.Label, name), Required: category.Required}
	}
	return result
}

func switchesModel(entries map[string]inbox.Switches) map[string]model.Switches {
	shown := make(map[string]model.Switches, len(entries))
	for name, switches := range entries {
		shown[name] = model.Switches{Inbox: switches.Inbox, Push: switches.Push, Email: switches.Email}
	}
	return shown
}
