// Package webhook posts escalations, digests and state webhooks to each app's URL,
// signed as Standard Webhooks specifies. It makes one attempt and judges the answer; the
// store keeps the post for the next.
package webhook

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/config"
)

const postTimeout = 10 * time.Second

// Sender implements inbox.WebhookSender and inbox.Channel. Apps share nothing, so a dead
// destination delays no other. It may be used concurrently.
type Sender struct {
	destinations map[string]*destination
	log          *slog.Logger
	metrics      metrics
}

// New returns a sender for the apps that have a webhook URL.
func New(apps map[string]*config.App, log *slog.Logger, registerer prometheus.Registerer) (*Sender, error) {
	s := &Sender{destinations: map[string]*destination{}, log: log, metrics: newMetrics(registerer)}
	for name, app := range apps {
		if app.Webhook.URL == "" {
			continue
		}
		d, err := newDestination(app.Webhook)
		if err != nil {
			return nil, fmt.Errorf("apps.%s.webhook: %w", name, err)
		}
		s.destinations[name] = d
		s.metrics.expose(name)
	}
	return s, nil
}

// Reload signs from now on with the secrets that apps have. A destination keeps
// its URL, and its secrets if its app has no webhook any more. An error changes nothing.
func (s *Sender) Reload(apps map[string]*config.App) error {
	fresh := map[*destination][]*standardwebhooks.Webhook{}
	for name, d := range s.destinations {
		app := apps[name]
		if app == nil || app.Webhook.URL == "" {
			continue
		}
		signers, err := newSigners(app.Webhook.Secrets)
		if err != nil {
			return fmt.Errorf("apps.%s.webhook: %w", name, err)
		}
		fresh[d] = signers
	}
	for d, signers := range fresh {
		d.signers.Store(&signers)
	}
	return nil
}

// Send implements inbox.WebhookSender.
func (s *Sender) Send(ctx context.Context, hook *inbox.Webhook) inbox.WebhookResult {
	result := s.Deliver(ctx, messageOf(hook))
	return inbox.WebhookResult{Err: result.Err, Postponed: result.Postponed, RetryAfter: result.RetryAfter, Permanent: result.Permanent}
}

// Deliver implements inbox.Channel. Only a 2xx status is a delivery.
func (s *Sender) Deliver(ctx context.Context, hook *inbox.Message) inbox.Result {
	app := hook.Inbox.App
	d := s.destinations[app]
	if d == nil {
		return inbox.Result{Err: fmt.Errorf("the app %s has no webhook URL", app)}
	}
	select {
	case d.slots <- struct{}{}:
		defer func() { <-d.slots }()
	case <-ctx.Done():
		return inbox.Result{Err: ctx.Err(), Postponed: true}
	}
	if wait, cause := d.breaker.Admit(); cause != nil {
		s.metrics.count(app, outcomePostponed)
		return inbox.Result{Err: fmt.Errorf("the destination keeps failing: %w", cause), Postponed: true, RetryAfter: wait}
	}

	started := time.Now()
	status, retryAfter, err := d.post(ctx, hook)
	if err != nil && ctx.Err() != nil {
		// The caller gave up, which says nothing of the destination.
		return inbox.Result{Err: err}
	}
	result := outcomeFailed
	if err == nil {
		result, err = judge(status)
	}
	s.metrics.duration.WithLabelValues(app).Observe(time.Since(started).Seconds())
	s.metrics.count(app, result)
	// A destination that refuses one post, or whose code fails on it, is alive, and may well take the next.
	if result != outcomeFailed || status == http.StatusInternalServerError {
		if d.breaker.Succeeded() {
			s.log.Info("a webhook destination is back", "app", app)
		}
	} else if d.breaker.Failed(err, retryAfter) {
		s.log.Warn("a webhook destination keeps failing, so posts to it are postponed", "app", app, "error", err)
	}
	if err == nil {
		return inbox.Result{}
	}
	return inbox.Result{Err: err, RetryAfter: retryAfter, Permanent: status == http.StatusGone}
}

// Close drops the idle connections. It is safe to repeat.
func (s *Sender) Close() {
	for _, d := range s.destinations {
		d.client.CloseIdleConnections()
	}
}

func judge(status int) (outcome, error) {
	err := fmt.Errorf("the destination answered %d", status)
	switch class := status / 100; {
	case class == 2:
		return outcomeDelivered, nil
	case class == 3:
		return outcomeRefused, fmt.Errorf("%w, and redirects are not followed", err)
	case class == 4 && status != http.StatusRequestTimeout && status != http.StatusTooManyRequests:
		return outcomeRefused, err
	default:
		return outcomeFailed, err
	}
}
