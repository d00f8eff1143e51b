package escalate

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
	"github.com/belfry-gateway/belfry/inbox/internal/tasks"
)

// Routes returns those of the settings, with one by webhook for each of its WebhookApps.
func Routes(settings inbox.Background) []inbox.Route {
	routes := slices.Clone(settings.Routes)
	for _, app := range sqldb.SortedSet(settings.WebhookApps) {
		i := slices.IndexFunc(routes, func(r inbox.Route) bool { return r.App == app && r.Via == inbox.ViaWebhook })
		if i < 0 {
			i, routes = len(routes), append(routes, inbox.Route{App: app, Via: inbox.ViaWebhook})
		}
		routes[i].Channel = webhooks{settings.Webhooks, routes[i].Channel}
	}
	for i := range routes {
		routes[i].Workers = cmp.Or(routes[i].Workers, inbox.WebhookWorkers)
	}
	return routes
}

// webhooks has a sender post the single items.
type webhooks struct {
	sender inbox.WebhookSender
	others inbox.Channel
}

func (w webhooks) Deliver(ctx context.Context, message *inbox.Message) inbox.Result {
	switch {
	case isSingle(message):
		result := w.sender.Send(ctx, webhookOf(message))
		return inbox.Result{Err: result.Err, Permanent: result.Permanent, Postponed: result.Postponed, RetryAfter: result.RetryAfter}
	case w.others == nil:
		return inbox.Result{Err: errors.New("the app has no route for digests and state webhooks")}
	}
	return w.others.Deliver(ctx, message)
}

func isSingle(message *inbox.Message) bool { return !message.Digest && len(message.Items) == 1 }

func webhookOf(message *inbox.Message) *inbox.Webhook {
	return &inbox.Webhook{
		ID: message.ID, Inbox: message.Inbox, Item: message.Items[0],
		Traceparent: message.Traceparent, Tracestate: message.Tracestate, DueAt: message.DueAt,
	}
}

// ReadBacklogs measures the queues of routes, of which it needs only the app and the channel.
func ReadBacklogs(tx sqldb.Snapshot, routes []inbox.Route) ([]inbox.Backlog, error) {
	backlogs, oldest := make([]inbox.Backlog, len(routes)), make([]int64, len(routes))
	for i, route := range routes {
		queue := tasks.Messages(route.App, route.Via)
		backlogs[i].Via, oldest[i] = route.Via, tx.Now()
		tx.Queue("count_tasks", sqldb.IntoValues(&backlogs[i].Waiting), queue, int64(inbox.BacklogLimit))
		tx.Queue("oldest_task", sqldb.IntoValues(&oldest[i]), queue)
	}
	err := tx.Flush()
	for i := range backlogs {
		backlogs[i].Age = time.Duration(max(tx.Now()-oldest[i], 0)) * time.Microsecond
	}
	return backlogs, err
}
