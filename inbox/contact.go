package inbox

import (
	"context"
	"time"

	"github.com/belfry-gateway/belfry/internal/identity"
)

// MaxSubscriptions is how many push subscriptions an inbox keeps: its newest.
const MaxSubscriptions = 10

// Subscription is one browser's Web Push subscription. Whoever has it can show
// notifications there, so none of it belongs in a log.
type Subscription struct {
	Endpoint string
	// PublicKey is the browser's p256dh: an uncompressed point of P-256.
	PublicKey [65]byte
	Auth      [16]byte
	// SubscribedAt is when the browser last subscribed. The store sets it.
	SubscribedAt time.Time
}

// Profile is how a user is addressed in e-mail. The zero Profile is none.
type Profile struct {
	Email string
	Name  string
}

// Contact has the ways to reach one inbox's user.
type Contact struct {
	Profile Profile
	// Subscriptions has the newest first.
	Subscriptions []Subscription
}

// Contacts keeps subscriptions and profiles. They outlast retention, and go when
// their user or tenant is erased.
type Contacts interface {
	// Contact creates no inbox, and gives the zero Contact for one that does not exist.
	Contact(ctx context.Context, id identity.Inbox) (Contact, error)

	// SetProfile replaces the profile, and creates the inbox if need be. The zero
	// Profile removes it, and creates nothing.
	SetProfile(ctx context.Context, id identity.Inbox, profile Profile) error

	// Subscribe adds or renews a subscription, and creates the inbox if need be. An
	// endpoint belongs to one user of an app, in any number of tenants, so every
	// other user of the app loses it.
	Subscribe(ctx context.Context, id identity.Inbox, subscription Subscription) error

	// Unsubscribe takes an endpoint from one inbox, if that has it.
	Unsubscribe(ctx context.Context, id identity.Inbox, endpoint string) error
}
