package belfry

import (
	"context"
	"io"
	"net/http"

	"github.com/belfry-gateway/belfry/sdk/go/internal/api"
)

// The models for reaching users who are away.
type (
	// Step reaches a user Via a channel (by default, the webhook) if their item is
	// not Unless (by default, read) After a time such as "1h" or "0s".
	Step = api.Step
	// Via is a channel.
	Via = api.Via
	// Profile has the Email address and the Name to which a user's mail goes.
	Profile = api.Profile
	// PushSubscription is what the JSON of a browser's subscription decodes to.
	PushSubscription = api.PushSubscription
	// PushSubscriptionKeys are those of a PushSubscription, in base64url.
	PushSubscriptionKeys = api.PushSubscriptionKeys

	// EscalatedWebhook is the body of the webhook "notification.escalated".
	EscalatedWebhook = api.EscalatedWebhook
	// DigestWebhook is the body of the webhook "notification.digest".
	DigestWebhook = api.DigestWebhook
	// StateWebhook is the body of "notification.read", ".clicked", ".chosen" and ".archived".
	StateWebhook = api.StateWebhook
)

// The values of Via.
const (
	ViaWebhook = api.ViaWebhook
	ViaPush    = api.ViaPush
	ViaEmail   = api.ViaEmail
)

// Steps returns an event's Escalate for up to 4 steps. With none, the event does
// not escalate even if its category does.
func Steps(steps ...Step) Escalation { return api.EscalationOf(steps) }

// Profile returns a user's address and name, which are empty if none were set.
func (c *Client) Profile(ctx context.Context, tenant, user string) (profile Profile, err error) {
	err = c.caller.send(ctx, nil, &profile, func(io.Reader) (*http.Request, error) {
		return api.NewGetProfileRequest(c.caller.base, &api.GetProfileParams{Tenant: tenant, User: user})
	})
	return profile, err
}

// SetProfile replaces a user's address and name. The zero Profile removes them.
func (c *Client) SetProfile(ctx context.Context, tenant, user string, profile Profile) error {
	return c.caller.send(ctx, profile, nil, func(body io.Reader) (*http.Request, error) {
		return api.NewPutProfileRequestWithBody(c.caller.base, &api.PutProfileParams{Tenant: tenant, User: user}, jsonType, body)
	})
}

// PushKey returns the app's public key, with which a browser subscribes to Web Push.
func (i *Inbox) PushKey(ctx context.Context) (string, error) {
	var key api.PushKey
	err := i.caller.send(ctx, nil, &key, func(io.Reader) (*http.Request, error) {
		return api.NewGetPushKeyRequest(i.caller.base, &api.GetPushKeyParams{App: i.caller.app})
	})
	return key.PublicKey, err
}

// AddPushSubscription has the user's push messages sent to a browser.
func (i *Inbox) AddPushSubscription(ctx context.Context, subscription PushSubscription) error {
	params := &api.AddPushSubscriptionParams{App: i.caller.app, Tenant: i.tenant, User: i.user}
	return i.caller.send(ctx, subscription, nil, func(body io.Reader) (*http.Request, error) {
		return api.NewAddPushSubscriptionRequestWithBody(i.caller.base, params, jsonType, body)
	})
}

// RemovePushSubscription ends a browser's subscription, if the user has it.
func (i *Inbox) RemovePushSubscription(ctx context.Context, endpoint string) error {
	params := &api.RemovePushSubscriptionParams{App: i.caller.app, Tenant: i.tenant, User: i.user}
	return i.caller.send(ctx, api.PushEndpoint{Endpoint: endpoint}, nil, func(body io.Reader) (*http.Request, error) {
		return api.NewRemovePushSubscriptionRequestWithBody(i.caller.base, params, jsonType, body)
	})
}
