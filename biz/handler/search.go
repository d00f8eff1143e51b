package handler

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/cloudwego/hertz/pkg/app"

	"github.com/belfry-gateway/belfry/biz/event"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/errs"
	"github.com/belfry-gateway/belfry/internal/identity"
	"github.com/belfry-gateway/belfry/router_gen/model"
)

// SearchEvents lists one page of a tenant's events.
func (api *API) SearchEvents(ctx context.Context, c *app.RequestContext, params model.SearchEventsParams) error {
	tenant, err := namedTenant(ctx, params.Tenant)
	if err != nil {
		return err
	}
	query, err := eventQuery(params)
	if err != nil {
		return err
	}
	return replyLoaded(ctx, c, supportPageBytes, func() (model.EventPage, error) {
		found, err := api.findEvents(ctx, tenant, orZero(params.ID), query)
		page := model.EventPage{Items: make([]model.StoredEvent, len(found.Events))}
		for i := 0; i < len(found.Events) && err == nil; i++ {
			page.Items[i], err = storedEventModel(&found.Events[i])
		}
		if found.Next != (inbox.EventPlace{}) {
			page.Next = new(fmt.Sprintf("%x-%x", found.Next.Micros, found.Next.Row))
		}
		return page, err
	})
}

// findEvents looks an id up directly, and holds that event to the other filters.
func (api *API) findEvents(ctx context.Context, tenant identity.Tenant, id string, query inbox.EventQuery) (inbox.EventPage, error) {
	if id == "" {
		return api.Finder.SearchEvents(ctx, tenant, query)
	}
	found, err := api.Finder.FindEvent(ctx, tenant, id)
	switch {
	case err != nil && !errors.Is(err, inbox.ErrEventNotFound):
		return inbox.EventPage{}, err
	case err != nil, query.Type != "" && query.Type != found.Type, query.Status != "" && query.Status != found.Status,
		found.StoredAt.Before(query.Since), !query.Until.IsZero() && !found.StoredAt.Before(query.Until):
		return inbox.EventPage{}, nil
	}
	return inbox.EventPage{Events: []inbox.StoredEvent{found}}, nil
}

func eventQuery(params model.SearchEventsParams) (query inbox.EventQuery, err error) {
	query = inbox.EventQuery{Type: orZero(params.Type), Status: inbox.Status(orZero(params.Status))}
	if err := checkEventFilters("id", orZero(params.ID), query.Type); err != nil {
		return query, err
	}
	if query.Status == inbox.StatusSent || query.Status != "" && !params.Status.Valid() {
		return query, errs.InvalidField.Field("status",
			"must be one of stored, scheduled, queued, retracted, not %q; live events are not kept", errs.Excerpt(string(query.Status)))
	}
	if page := orZero(params.Page); page != "" {
		if query.Before, err = parseEventPlace(page); err != nil {
			return query, err
		}
	}
	if query.Since, query.Until, err = timeSpan(params.Since, params.Until); err != nil {
		return query, err
	}
	query.Limit, err = pageSize(params.Limit, defaultPageSize, maxPageSize)
	return query, err
}

func parseEventPlace(page string) (inbox.EventPlace, error) {
	first, second, _ := strings.Cut(page, "-")
	micros, microsErr := strconv.ParseInt(first, 16, 64)
	row, rowErr := strconv.ParseInt(second, 16, 64)
	if microsErr != nil || rowErr != nil || min(micros, row) < 1 {
		return inbox.EventPlace{}, refusePage()
	}
	return inbox.EventPlace{Micros: micros, Row: row}, nil
}

// checkEventFilters refuses an id or a type that no event can have. An empty one filters nothing.
func checkEventFilters(idParameter, id, eventType string) (err error) {
	if id != "" {
		err = event.CheckID(idParameter, id)
	}
	if err == nil && eventType != "" {
		err = event.CheckType("type", eventType)
	}
	return err
}

func storedEventModel(stored *inbox.StoredEvent) (model.StoredEvent, error) {
	shown := model.StoredEvent{
		ID: stored.ID, Status: model.EventStatus(stored.Status), Wiped: stored.Wiped, Recipients: stored.Recipients,
		Type: stored.Type, Title: stored.Title, Body: stored.Body, URL: stored.URL, Category: stored.Category,
		Key: stored.Key, GroupTitle: stored.GroupTitle, Data: stored.Data, SchemaVersion: stored.SchemaVersion,
		Topic: stored.Topic, Everyone: stored.Everyone, Users: stored.Users, MoreUsers: stored.MoreUsers,
		CreatedAt: stored.StoredAt.UTC(), DeliverAt: timeModel(stored.DeliverAt),
		OccurredAt: timeModel(stored.OccurredAt), ExpiresAt: timeModel(stored.ExpiresAt),
	}
	if len(stored.Display) == 0 {
		return shown, nil
	}
	if err := json.Unmarshal(stored.Display, &shown); err != nil {
		return shown, fmt.Errorf("read an event's actor and actions: %w", err)
	}
	return shown, nil
}
