package belfry

import (
	"context"
	"io"
	"net/http"

	"github.com/belfry-gateway/belfry/sdk/go/internal/api"
)

// PreferencesPatch is a change to preferences. What it leaves out stays as it is.
type PreferencesPatch struct {
	// Categories and Topics get the switches that are not nil. A nil entry is removed.
	Categories map[string]*Switches `json:"categories,omitempty"`
	Topics     map[string]*Switches `json:"topics,omitempty"`
	// QuietHours are replaced as a whole. They are removed by &QuietHours{}, and TimeZone by new("").
	QuietHours *QuietHours `json:"quiet_hours,omitempty"`
	TimeZone   *string     `json:"time_zone,omitempty"`
}

// Preferences returns the user's preferences. It creates no inbox.
func (i *Inbox) Preferences(ctx context.Context) (result PreferencesResult, err error) {
	err = i.caller.send(ctx, nil, &result, func(io.Reader) (*http.Request, error) {
		return api.NewGetPreferencesRequest(i.caller.base, &api.GetPreferencesParams{App: i.caller.app, Tenant: i.tenant, User: i.user})
	})
	return result, err
}

// PatchPreferences changes the user's preferences on every device, and returns them all.
func (i *Inbox) PatchPreferences(ctx context.Context, patch PreferencesPatch) (PreferencesResult, error) {
	body, err := encode(patch)
	if err != nil {
		return PreferencesResult{}, err
	}
	return i.PatchPreferencesJSON(ctx, body)
}

// PatchPreferencesJSON is PatchPreferences for a JSON Merge Patch, in which null
// can also unset a single switch.
func (i *Inbox) PatchPreferencesJSON(ctx context.Context, patch []byte) (result PreferencesResult, err error) {
	params := &api.PatchPreferencesParams{App: i.caller.app, Tenant: i.tenant, User: i.user}
	_, err = i.caller.do(ctx, call{body: patch, reply: &result, build: func(body io.Reader) (*http.Request, error) {
		return api.NewPatchPreferencesRequestWithBody(i.caller.base, params, jsonType, body)
	}})
	return result, err
}
