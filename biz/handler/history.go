package handler

import (
	"context"
	"regexp"
	"time"

	"github.com/cloudwego/hertz/pkg/app"

	"github.com/belfry-gateway/belfry/biz/document"
	"github.com/belfry-gateway/belfry/conn/frame"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/errs"
	"github.com/belfry-gateway/belfry/router_gen/model"
)

// supportPageBytes is a page, which the store ends at about 1 MiB of content, as
// bytes, as text, in the encoder and in the reply.
const supportPageBytes = 4 * (1 << 20)

// GetHistory lists what became of a user's items.
func (api *API) GetHistory(ctx context.Context, c *app.RequestContext, params model.GetHistoryParams) error {
	id, err := namedInbox(ctx, params.Tenant, params.User)
	if err != nil {
		return err
	}
	query, err := historyQuery(params)
	if err != nil {
		return err
	}
	return replyLoaded(ctx, c, supportPageBytes, func() (model.HistoryPage, error) {
		history, err := api.Historian.History(ctx, id, query)
		page := model.HistoryPage{Items: make([]model.HistoryItem, len(history.Items)), ForgottenUntil: timeModel(history.ForgottenUntil)}
		for i := range history.Items {
			page.Items[i] = historyModel(&history.Items[i])
		}
		if history.Next > 0 {
			page.Next = new(frame.ItemID(history.Next))
		}
		return page, err
	})
}

func historyQuery(params model.GetHistoryParams) (query inbox.HistoryQuery, err error) {
	query = inbox.HistoryQuery{EventID: orZero(params.EventID), Type: orZero(params.Type)}
	if err := checkEventFilters("event_id", query.EventID, query.Type); err != nil {
		return query, err
	}
	if page := orZero(params.Page); page != "" {
		var valid bool
		if query.Before, valid = frame.ParseItemID(page); !valid {
			return query, refusePage()
		}
	}
	if query.Since, query.Until, err = timeSpan(params.Since, params.Until); err != nil {
		return query, err
	}
	query.Limit, err = pageSize(params.Limit, defaultPageSize, maxPageSize)
	return query, err
}

func timeSpan(since, until *string) (from, to time.Time, err error) {
	if from, err = timeParameter("since", orZero(since)); err != nil {
		return from, to, err
	}
	if to, err = timeParameter("until", orZero(until)); err == nil && !to.IsZero() && to.Before(from) {
		err = errs.InvalidField.Field("until", "must not be earlier than since")
	}
	return from, to, err
}

// unescapedOffset matches a time whose + was written as it is in a URL, and so came as a space.
var unescapedOffset = regexp.MustCompile(`^(\S+T\S+) (\d\d(?::?\d\d)?)$`)

// timeParameter takes a date alone for its start in UTC. An empty value is no time.
func timeParameter(name, text string) (time.Time, error) {
	if day, err := time.Parse(time.DateOnly, text); err == nil || text == "" {
		return day, nil
	}
	return document.Value(frame.AppendString(nil, unescapedOffset.ReplaceAllString(text, "$1+$2"))).Time(name)
}

func timeModel(at time.Time) *time.Time {
	if at.IsZero() {
		return nil
	}
	return new(at.UTC())
}

func historyModel(item *inbox.HistoryItem) model.HistoryItem {
	shown := model.HistoryItem{
		ID: frame.ItemID(item.Seq), EventID: item.EventID, Type: item.Type,
		Title: item.Title, Category: item.Category, Topic: item.Topic, Chosen: item.Chosen, Count: item.Count,
		Delivered: item.Delivered, Seen: item.Seen, Read: item.Read, Archived: item.Archived,
		Muted: item.Muted, Imported: item.Imported, Removed: item.Removed,
		StoredAt: item.StoredAt.UTC(), SeenAt: timeModel(item.SeenAt), ReadAt: timeModel(item.ReadAt),
		ClickedAt: timeModel(item.ClickedAt), SnoozedUntil: timeModel(item.SnoozedUntil), RemovedAt: timeModel(item.RemovedAt),
		Reach: make([]model.ReachAttempt, len(item.Reach)),
	}
	if item.Imported {
		shown.CreatedAt = timeModel(item.CreatedAt)
	}
	if item.RemovedReason != "" {
		shown.RemovedReason = new(model.RemovedReason(item.RemovedReason))
	}
	for i, attempt := range item.Reach {
		shown.Reach[i] = model.ReachAttempt{Via: model.Via(attempt.Via), At: attempt.At.UTC(), Outcome: string(attempt.Outcome)}
	}
	return shown
}
