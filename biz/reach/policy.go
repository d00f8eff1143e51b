// Package reach decides whether a step's message goes to its user now, later or not at all.
package reach

import (
	"cmp"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/config"
)

// Policy returns the judge of steps. app gives an app's settings as they are now.
func Policy(app func(name string) *config.App) inbox.Policy {
	return func(c inbox.Candidate) inbox.Verdict {
		owner := app(c.App)
		required := owner != nil && owner.Categories[c.Category].Required
		switch {
		case !required && !wanted(&c):
			return inbox.Verdict{Skipped: inbox.SkippedPreference}
		case c.Via == inbox.ViaPush && len(c.Contact.Subscriptions) == 0:
			return inbox.Verdict{Skipped: inbox.SkippedNoSubscription}
		case c.Via == inbox.ViaEmail && c.Contact.Profile.Email == "":
			return inbox.Verdict{Skipped: inbox.SkippedNoAddress}
		case required || c.Via == inbox.ViaWebhook:
			return inbox.Verdict{}
		}
		return inbox.Verdict{HeldUntil: quietUntil(c.Preferences, c.Now)}
	}
}

// wanted also looks at the inbox's switch, which may have been turned off since the item came.
func wanted(c *inbox.Candidate) bool {
	on := func(of func(inbox.Switches) *bool) bool {
		categories := c.Preferences.Categories
		byTopic, byCategory := of(c.Preferences.Topics[c.Topic]), cmp.Or(of(categories[c.Category]), of(categories[inbox.AnyCategory]))
		return (byTopic == nil || *byTopic) && (byCategory == nil || *byCategory)
	}
	return on(func(s inbox.Switches) *bool { return s.Inbox }) &&
		(c.Via != inbox.ViaPush || on(func(s inbox.Switches) *bool { return s.Push })) &&
		(c.Via != inbox.ViaEmail || on(func(s inbox.Switches) *bool { return s.Email }))
}
