// Package event is the one validator of events, for HTTP and for sources. Each
// of its errors is an *errs.Error, and would recur on any retry.
package event

import (
	"time"

	"github.com/google/uuid"

	"github.com/belfry-gateway/belfry/biz/document"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/internal/errs"
	"github.com/belfry-gateway/belfry/internal/identity"
	"github.com/belfry-gateway/belfry/internal/trace"
)

// MaxUsers bounds the users of one event.
const MaxUsers = 10_000

// Event is a valid event. It shares no memory with the bytes it was read from.
type Event struct {
	inbox.Event
	Live bool
	// UnknownFields counts the fields that a lenient parse ignored.
	UnknownFields int

	// These are set only while the fields are read.
	display   display
	exceptErr error
}

// Options says where an event comes from.
type Options struct {
	App    *config.App
	Limits *config.Limits
	// DefaultID is the id of an event that has none. If empty, one is generated.
	DefaultID string
	// The trace context is that of an event that has no valid one.
	Traceparent, Tracestate string
	// Lenient ignores unknown fields, so that producers can be upgraded first.
	Lenient bool
}

// Parse validates one event, which may be a CloudEvent.
func Parse(raw []byte, options Options) (*Event, error) {
	raw = document.Trim(raw)
	members, err := document.Object(raw)
	if err != nil {
		return nil, err
	}
	if err := checkSize(raw, members, options.Limits); err != nil {
		return nil, err
	}
	event := &Event{}
	event.SchemaVersion = 1
	read := event.readPlain
	lenient := options.Lenient
	if isCloudEvent(members) {
		read, lenient = event.readCloudEvent, true
	}
	if err := read(members, &options); err != nil {
		return nil, err
	}
	if err := event.complete(&options); err != nil {
		return nil, err
	}
	if err := event.checkCombination(options.App); err != nil {
		return nil, err
	}
	if err := event.settleOptional(lenient); err != nil {
		return nil, err
	}
	if !event.Live {
		event.Fingerprint = fingerprint(&event.Event)
		// This follows the fingerprint, so that a repeat stays one when the settings change.
		event.applyCategory(options.App)
	}
	return event, nil
}

func (e *Event) applyCategory(app *config.App) {
	category := app.Categories[e.Category]
	e.Required = category.Required
	e.escalateAsUsual(category.Escalate, app)
}

func checkSize(raw []byte, members []document.Member, limits *config.Limits) error {
	size := len(raw)
	for _, member := range members {
		if member.Name == "users" || member.Name == "except" {
			size -= len(member.Value)
		}
	}
	if size > int(limits.EventBytes) {
		return errs.EventTooLarge.New("the event is %d bytes, not counting users; the limit is %d bytes", size, int(limits.EventBytes))
	}
	return nil
}

// complete fills in what the event left to its surroundings.
func (e *Event) complete(options *Options) (err error) {
	var tenant *string
	if e.Tenant.Name != "" {
		tenant = &e.Tenant.Name
	}
	if e.Tenant, err = Tenant(options.App, tenant); err != nil {
		return err
	}
	e.completeTrace(options)
	switch {
	case e.ID != "":
	case options.DefaultID != "":
		e.ID = options.DefaultID
		return CheckID("Idempotency-Key", e.ID)
	default:
		// Ids that grow with time keep the store's index compact.
		e.ID = uuid.Must(uuid.NewV7()).String()
	}
	return nil
}

// completeTrace keeps a tracestate only with the valid traceparent that it came with.
func (e *Event) completeTrace(options *Options) {
	if trace.ID(e.Traceparent) == "" || e.Traceparent == options.Traceparent && e.Tracestate == "" {
		e.Traceparent, e.Tracestate = options.Traceparent, options.Tracestate
	}
	if trace.ID(e.Traceparent) == "" {
		e.Traceparent, e.Tracestate = "", ""
	} else {
		e.Tracestate = trace.State(e.Tracestate)
	}
}

// Tenant returns the tenant that a backend named, or left out if name is nil.
func Tenant(app *config.App, name *string) (identity.Tenant, error) {
	if name != nil {
		return identity.Tenant{App: app.Name, Name: *name}, document.CheckName("tenant", *name)
	}
	if app.RequireTenant {
		return identity.Tenant{}, errs.MissingField.Field("tenant", "is required by the app %s", app.Name)
	}
	return identity.Tenant{App: app.Name, Name: identity.DefaultTenant}, nil
}

func (e *Event) checkCombination(app *config.App) error {
	switch {
	case e.Type == "":
		return errs.MissingField.Field("type", `is required, as in "type": "order.shipped"`)
	case e.Users == nil && e.Topic == "" && !e.Everyone:
		return errs.MissingField.Field("users", `is required, as in "users": ["42"], unless the event has topic or everyone`)
	case e.Users != nil && e.Topic != "":
		return errs.InvalidField.Field("topic", "cannot be combined with users")
	case e.Everyone && (e.Users != nil || e.Topic != ""):
		return errs.InvalidField.Field("everyone", "cannot be combined with users or topic")
	case e.Live:
		return e.checkLive()
	case e.Escalation != nil && app.Webhook.URL == "":
		return errs.InvalidField.Field("escalate", "needs a webhook URL, and the app %s has none configured", app.Name)
	case !e.ExpiresAt.IsZero() && !e.DeliverAt.IsZero() && !e.ExpiresAt.After(e.DeliverAt):
		return errs.EventExpired.Field("expires_at", "must be later than deliver_at")
	}
	return e.checkChannels(app)
}

func (e *Event) checkLive() error {
	const refusal = "needs a durable event, since a live one is never stored"
	switch {
	case e.Key != "":
		return errs.InvalidField.Field("key", refusal)
	case !e.DeliverAt.IsZero():
		return errs.InvalidField.Field("deliver_at", refusal)
	case e.Escalation != nil || len(e.Steps) > 0:
		return errs.InvalidField.Field("escalate", refusal)
	case !e.ExpiresAt.IsZero() && e.ExpiresAt.Before(time.Now()):
		return errs.EventExpired.Field("expires_at", "has passed")
	}
	return nil
}
