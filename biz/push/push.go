// Package push sends items to browsers by Web Push (RFC 8030, 8291 and 8292).
//
// An endpoint comes from a client, and whoever knows it can reach that browser.
// So only allowed origins are called, and errors and logs name only the origin.
package push

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/internal/link"
	"github.com/belfry-gateway/belfry/internal/origin"
	"github.com/belfry-gateway/belfry/internal/pushkey"
	"github.com/belfry-gateway/belfry/internal/routine"
)

// Workers is how many messages a replica has under way for one app.
const Workers = 512

// Options are what the senders of all apps share.
type Options struct {
	Links *link.Signer
	// PublicURL may be empty.
	PublicURL string
	Logger    *slog.Logger
	Metrics   prometheus.Registerer
}

// Sender implements inbox.Channel for one app. Apps share no connection and no breaker.
type Sender struct {
	vapid     vapid
	allowed   []origin.Pattern
	links     *link.Signer
	publicURL string

	transport *http.Transport
	timeout   time.Duration
	services  services

	log    *slog.Logger
	counts map[outcome]prometheus.Counter
}

// Senders are by the app's name.
type Senders map[string]*Sender

// Of returns nil for an app without a push key.
func (s Senders) Of(app string) *Sender { return s[app] }

// NewSenders returns one for each app that has a push key.
func NewSenders(apps map[string]*config.App, options Options) (Senders, error) {
	senders, total := Senders{}, newPushesTotal(options.Metrics)
	for name, app := range apps {
		if !app.Has(inbox.ViaPush) {
			continue
		}
		private, public, err := pushkey.Parse(app.Push.PrivateKey)
		if err != nil {
			return nil, fmt.Errorf("apps.%s.push.private_key %w", name, err)
		}
		allowed := make([]origin.Pattern, len(app.Push.AllowedOrigins))
		for i, text := range app.Push.AllowedOrigins {
			if allowed[i], err = origin.Parse(text); err != nil {
				return nil, fmt.Errorf("apps.%s.push.allowed_origins[%d] %w", name, i, err)
			}
		}
		senders[name] = &Sender{
			vapid: vapid{private: private, public: public, subject: app.Push.Subject}, allowed: allowed,
			links: options.Links, publicURL: strings.TrimRight(options.PublicURL, "/"),
			transport: newTransport(), timeout: postTimeout,
			log: options.Logger.With("app", name), counts: countersOf(total, name),
		}
	}
	return senders, nil
}

// PublicKey is the applicationServerKey with which browsers subscribe.
func (s *Sender) PublicKey() string { return s.vapid.public }

// Close drops the idle connections. It is safe to repeat.
func (s *Sender) Close() { s.transport.CloseIdleConnections() }

// Deliver implements inbox.Channel. It sends to all of the user's browsers at
// once, so that none waits for another's push service.
func (s *Sender) Deliver(ctx context.Context, message *inbox.Message) inbox.Result {
	n, subscriptions := s.compose(message.Inbox, message.Items[0]), message.Contact.Subscriptions
	answers := make([]answer, len(subscriptions))
	var sending sync.WaitGroup
	for i := range subscriptions {
		answers[i] = answer{outcome: outcomeFailed, err: errors.New("the push was cut short")}
		sending.Go(func() {
			defer routine.Recover(s.log, "push")
			answers[i] = s.send(ctx, &n, &subscriptions[i])
		})
	}
	sending.Wait()
	for _, each := range answers {
		s.counts[each.outcome].Inc()
	}
	return sum(subscriptions, answers)
}

// sum has a message tried again while any browser may still get it. Otherwise
// it counts as sent if one took it.
func sum(subscriptions []inbox.Subscription, answers []answer) (result inbox.Result) {
	var failed, postponed, refused error
	for i, each := range answers {
		result.RetryAfter = max(result.RetryAfter, each.retryAfter)
		switch each.outcome {
		case outcomeTaken:
			result.Took = append(result.Took, subscriptions[i].Endpoint)
		case outcomeGone:
			result.Gone = append(result.Gone, subscriptions[i].Endpoint)
		case outcomeFailed:
			failed = each.err
		case outcomePostponed:
			postponed = each.err
		case outcomeRefused, outcomeNotAllowed:
			refused = each.err
		}
	}
	switch {
	case failed != nil:
		result.Err = failed
	case postponed != nil:
		result.Err, result.Postponed = postponed, true
	case len(result.Took) > 0:
	case refused != nil:
		result.Err, result.Permanent = refused, true
	default:
		result.Skipped = inbox.SkippedNoSubscription
	}
	return result
}
