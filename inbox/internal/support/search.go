package support

import (
	"context"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/inbox/internal/ledger"
	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
	"github.com/belfry-gateway/belfry/internal/identity"
)

// searchStretch is the most events that a page looks at, for a filter that no index serves.
const searchStretch = 2000

// candidate is as much of an event as decides whether a page has it.
type candidate struct {
	inbox.EventPlace
	size              int
	status, eventType string
}

func (c *candidate) fields() []any { return []any{&c.Row, &c.Micros, &c.size, &c.status, &c.eventType} }

func (c *candidate) matches(query *inbox.EventQuery) bool {
	return (query.Type == "" || c.eventType == query.Type) && (query.Status == "" || c.status == string(query.Status))
}

// SearchEvents implements inbox.Finder.
func (s Store) SearchEvents(ctx context.Context, tenant identity.Tenant, query inbox.EventQuery) (page inbox.EventPage, err error) {
	if !ledger.IsText(string(query.Status)) {
		return page, nil
	}
	err = s.unlessErased(ctx, "search_events", tenant, func(tx sqldb.Snapshot) error {
		ids, next, err := matchingEvents(tx, tenant, &query)
		if err != nil {
			return err
		}
		page.Next = next
		page.Events, err = readEventsWithUsers(tx, ids)
		return err
	})
	return page, err
}

func matchingEvents(reader sqldb.Reader, tenant identity.Tenant, query *inbox.EventQuery) (ids []int64, next inbox.EventPlace, err error) {
	since, until := ledger.Period(query.Since, query.Until)
	before := inbox.EventPlace{Micros: until}
	if query.Before != (inbox.EventPlace{}) && query.Before.Micros < until {
		before = query.Before
	}
	limit := ledger.PageSize(query.Limit)
	stretch := limit
	if query.Type != "" || query.Status == inbox.StatusStored {
		stretch = searchStretch
	}
	statement, args := "newest_events", []any{[]byte(tenant.Key()), since, before.Micros, before.Row, int64(stretch) + 1}
	if query.Status != "" && query.Status != inbox.StatusStored {
		statement, args = "newest_unsettled_events", append(args, string(query.Status))
	}
	candidates, err := sqldb.Collect(reader, statement, (*candidate).fields, args...)
	bytes := 0
	for i, c := range candidates {
		matches := c.matches(query)
		if i == stretch || matches && (len(ids) == limit || bytes >= ledger.PageBytes) {
			return ids, candidates[i-1].EventPlace, err
		}
		if matches {
			ids, bytes = append(ids, c.Row), bytes+c.size
		}
	}
	return ids, inbox.EventPlace{}, err
}

// FindEvent implements inbox.Finder.
func (s Store) FindEvent(ctx context.Context, tenant identity.Tenant, eventID string) (inbox.StoredEvent, error) {
	if !ledger.IsText(eventID) {
		return inbox.StoredEvent{}, inbox.ErrEventNotFound
	}
	var events []inbox.StoredEvent
	err := s.unlessErased(ctx, "find_event", tenant, func(tx sqldb.Snapshot) error {
		ids, err := sqldb.Column[int64](tx, "event_named", ledger.NameIn(tenant, eventID))
		if err == nil {
			events, err = readEventsWithUsers(tx, ids)
		}
		return err
	})
	switch {
	case err != nil:
		return inbox.StoredEvent{}, err
	case len(events) == 0:
		return inbox.StoredEvent{}, inbox.ErrEventNotFound
	}
	return events[0], nil
}
