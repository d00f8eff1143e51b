package sqlstore

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
)

// timePerRecipient stretches the deadline of a large group.
const timePerRecipient = 500 * time.Microsecond

// candidate is the first event of a group with its id. It is stored unless the
// id is known.
type candidate struct {
	*inbox.Event
	name  string
	index int
	// status is the first answer, once the event has been stored.
	status inbox.Status
}

// group is one call to Append.
type group struct {
	events []*inbox.Event
	names  []string
	// candidates are in the order given, and sorted in the order of locking.
	candidates []*candidate
	sorted     []*candidate
	named      map[string]*candidate
	recipients int
	plain      bool
}

func newGroup(events []*inbox.Event, now time.Time) *group {
	g := &group{events: events, names: make([]string, len(events)), named: make(map[string]*candidate, len(events)), plain: true}
	for i, event := range events {
		name := nameIn(event.Tenant, event.ID)
		g.names[i] = name
		if g.named[name] != nil || expiresUndelivered(event, now) {
			continue
		}
		c := &candidate{Event: event, name: name, index: i}
		g.named[name] = c
		g.candidates = append(g.candidates, c)
		g.recipients += len(event.Users)
		g.plain = g.plain && len(event.Users) > 0 && event.Key == "" && event.DeliverAt.IsZero() && event.Escalation == nil
	}
	g.sorted = slices.Clone(g.candidates)
	slices.SortFunc(g.sorted, func(a, b *candidate) int { return strings.Compare(a.name, b.name) })
	return g
}

func expiresUndelivered(event *inbox.Event, now time.Time) bool {
	return !event.ExpiresAt.IsZero() && (!event.ExpiresAt.After(now) || !event.ExpiresAt.After(event.DeliverAt))
}

// eventArrays returns the columns that every way of storing events shares.
// reached counts the inboxes that an event gets to at once.
func eventArrays(events []*candidate, reached func(*candidate) int64) arrays {
	var rows arrays
	for _, c := range events {
		rows.add(c.name, c.Fingerprint[:], reached(c), int64(c.Size()), c.Type,
			blob(c.Title), blob(c.Body), blob(c.URL), blob(c.Category), blob(c.Key), c.Data,
			c.SchemaVersion, c.OccurredAt.UnixMicro(), c.ExpiresAt.UnixMicro())
	}
	return rows
}

// Append implements inbox.Appender.
func (s *Store) Append(ctx context.Context, events []*inbox.Event) ([]inbox.Outcome, error) {
	return s.appendGroup(ctx, newGroup(events, time.Now()), appendRounds)
}

// appendRounds bounds how often a repeat is stored anew because its first answer is missing.
const appendRounds = 5

func (s *Store) appendGroup(ctx context.Context, g *group, rounds int) ([]inbox.Outcome, error) {
	if len(g.candidates) > 0 {
		var commit inbox.Commit
		timeout := s.timeout + time.Duration(g.recipients)*timePerRecipient
		err := s.attempt(ctx, "append", timeout, func(ctx context.Context) (err error) {
			for _, c := range g.candidates {
				c.status = ""
			}
			if db, ok := s.db.(PlainAppender); ok && g.plain {
				if commit, err = s.appendPlain(ctx, db, g); !errors.Is(err, errNotPlain) {
					return err
				}
			}
			return s.db.Write(ctx, s.transact(&commit, g.store))
		})
		if err != nil {
			return nil, err
		}
		s.announce(commit)
	}
	return s.answer(ctx, g, rounds)
}

// firstAnswer is what the store remembers of a known id.
type firstAnswer struct {
	name                string
	fingerprint         []byte
	status, firstStatus string
	recipients          int
}

func (a *firstAnswer) repeat(event *inbox.Event) inbox.Outcome {
	switch {
	case a.status == string(inbox.StatusRetracted):
		return inbox.Outcome{Status: inbox.StatusRetracted}
	case !slices.Equal(a.fingerprint, event.Fingerprint[:]):
		return inbox.Outcome{Err: inbox.ErrIDConflict}
	case a.firstStatus != string(inbox.StatusStored):
		return inbox.Outcome{Status: inbox.Status(a.firstStatus), Replayed: true}
	}
	return inbox.Outcome{Status: inbox.StatusStored, Recipients: a.recipients, Replayed: true}
}

// answer gives each event of a committed group its outcome.
func (s *Store) answer(ctx context.Context, g *group, rounds int) ([]inbox.Outcome, error) {
	var repeats []string
	for _, name := range g.names {
		if c := g.named[name]; c == nil || c.status == "" {
			repeats = append(repeats, name)
		}
	}
	known, err := s.firstAnswers(ctx, repeats)
	if err != nil {
		// Whatever the cause, the rest of the group has been committed.
		return nil, fmt.Errorf("%w: read repeated events: %s", inbox.ErrUnavailable, err.Error())
	}
	outcomes := make([]inbox.Outcome, len(g.events))
	var vanished []int
	for i, event := range g.events {
		c := g.named[g.names[i]]
		switch first := known[g.names[i]]; {
		case first != nil:
			outcomes[i] = first.repeat(event)
		case c == nil || i < c.index:
			outcomes[i].Err = inbox.ErrExpired
		case c.status == "":
			vanished = append(vanished, i)
		case event.Fingerprint != c.Fingerprint:
			outcomes[i].Err = inbox.ErrIDConflict
		default:
			outcomes[i] = inbox.Outcome{Status: c.status, Replayed: i > c.index}
			if c.status == inbox.StatusStored {
				outcomes[i].Recipients = len(c.Users)
			}
		}
	}
	if len(vanished) > 0 {
		return s.appendAgain(ctx, g, vanished, outcomes, rounds-1)
	}
	return outcomes, nil
}

// appendAgain stores the events whose ids were known at the commit, and erased
// or pruned before their first answers were read.
func (s *Store) appendAgain(ctx context.Context, g *group, places []int, outcomes []inbox.Outcome, rounds int) ([]inbox.Outcome, error) {
	if rounds == 0 {
		return nil, fmt.Errorf("%w: reads do not show events that writes find stored", inbox.ErrUnavailable)
	}
	events := make([]*inbox.Event, len(places))
	for i, place := range places {
		events[i] = g.events[place]
	}
	again, err := s.appendGroup(ctx, newGroup(events, time.Now()), rounds)
	if err != nil {
		// Whatever the cause, the rest of the group has been committed.
		return nil, fmt.Errorf("%w: store forgotten events: %s", inbox.ErrUnavailable, err.Error())
	}
	for i, place := range places {
		outcomes[place] = again[i]
	}
	return outcomes, nil
}

func (s *Store) firstAnswers(ctx context.Context, names []string) (map[string]*firstAnswer, error) {
	known := map[string]*firstAnswer{}
	if len(names) == 0 {
		return known, nil
	}
	err := s.read(ctx, "repeats", func(reader Reader) error {
		return reader.Query("first_answers", func(row Row) error {
			a := &firstAnswer{}
			err := row.Scan(&a.name, &a.fingerprint, &a.status, &a.firstStatus, &a.recipients)
			known[a.name] = a
			return err
		}, names)
	})
	return known, err
}
