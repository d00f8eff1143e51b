package testclient

import (
	"context"
	"net/http"
	"time"
)

const preferencesPath = "/v1/inbox/preferences"

// Choose records one of an item's actions, and returns the item.
func (a API) Choose(ctx context.Context, id, action string) (Item, error) {
	var reply struct{ Item Item }
	_, err := a.Do(ctx, http.MethodPost, "/v1/inbox/choose", nil, map[string]any{"id": id, "action": action}, &reply)
	return reply.Item, err
}

// Snooze archives items until a time.
func (a API) Snooze(ctx context.Context, until time.Time, ids ...string) (Counts, error) {
	return a.act(ctx, "snooze", map[string]any{"ids": ids, "until": until})
}

// Preferences returns the user's preferences.
func (a API) Preferences(ctx context.Context) (Preferences, error) {
	var preferences Preferences
	_, err := a.Do(ctx, http.MethodGet, preferencesPath, nil, nil, &preferences)
	return preferences, err
}

// PatchPreferences sends a JSON Merge Patch, in any form that Do takes as a body.
func (a API) PatchPreferences(ctx context.Context, patch any) (Preferences, error) {
	var preferences Preferences
	_, err := a.Do(ctx, http.MethodPatch, preferencesPath, nil, patch, &preferences)
	return preferences, err
}
