package sqlstore

import (
	"context"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/identity"
	"github.com/belfry-gateway/belfry/internal/routine"
)

const (
	// eraseBudget is how long a caller waits for an erasure.
	eraseBudget = 5 * time.Second
	// debrisPause is the wait for debris that another transaction is clearing.
	debrisPause = 20 * time.Millisecond
)

// The phases of a tenant's erasure. Events come first, to stop their fan-outs.
const (
	phaseEvents int64 = iota
	phaseInboxes
	phaseLetters
	phaseDebris
)

// EraseUser implements inbox.Eraser. One transaction cuts the user off from
// everything; a new inbox of that name has another id, and shares no row with the old.
func (s *Store) EraseUser(ctx context.Context, id identity.Inbox) (done bool, err error) {
	name := id.Key()
	from := origin{causeUserErased, digest(name)}
	news := inbox.Erasure{Tenant: id.Owner(), User: id.User}
	err = s.write(ctx, "erase_user", func(tx Tx) error {
		events, err := column[int64](tx, "leave_schedules", name)
		if err != nil {
			return err
		}
		var unheld debris
		for _, event := range events {
			unheld.addEvent(event, from)
		}
		unheld.save(tx)
		if err := eraseInboxes(tx, []string{name}, from); err != nil {
			return err
		}
		letters, err := column[int64](tx, "letters_of_user", digest(name))
		if err != nil {
			return err
		}
		deleteLetters(tx, letters)
		news.OutboxID, err = addSweepRow(tx)
		return err
	})
	if err != nil {
		return false, err
	}
	s.erased(news)
	return s.inChunks(ctx, eraseBudget, func(size int64) (bool, error) { return s.clearScope(ctx, from.scope, size) })
}

func (s *Store) erased(erasure inbox.Erasure) {
	if s.onErase != nil {
		s.onErase(erasure)
	}
}

func eraseInboxes(tx Tx, names []string, from origin) error {
	ids, err := column[int64](tx, "delete_heads", names)
	tx.Exec("leave_topics", names)
	var headless debris
	for _, id := range ids {
		headless.addInbox(id, from)
	}
	headless.save(tx)
	return err
}

// clearScope does a chunk of one erasure's debris, and says whether any remains,
// also in the hands of others.
func (s *Store) clearScope(ctx context.Context, scope []byte, size int64) (more bool, err error) {
	if more, err = s.clearDebris(ctx, scope, size); more || err != nil {
		return more, err
	}
	err = s.read(ctx, "check_debris", func(reader Reader) error {
		left, err := column[int64](reader, "any_debris_of", scope)
		more = len(left) > 0
		return err
	})
	if more {
		routine.Sleep(ctx, debrisPause)
	}
	return more, err
}

// EraseTenant implements inbox.Eraser. An erasure that is under way may have
// passed what was stored since it began, so another follows it.
func (s *Store) EraseTenant(ctx context.Context, tenant identity.Tenant) (done bool, err error) {
	deadline := time.Now().Add(eraseBudget)
	for range 2 {
		var begun []string
		err = s.write(ctx, "begin_erasure", func(tx Tx) (err error) {
			begun, err = column[string](tx, "begin_erasure", tenant.Key())
			return err
		})
		if err != nil {
			return false, err
		}
		if done, err = s.continueErasure(ctx, tenant, time.Until(deadline)); !done || len(begun) > 0 {
			break
		}
	}
	return done, err
}

// continueErasures works on the erasures of tenants that their callers left.
func (s *Store) continueErasures(ctx context.Context) error {
	var tenants []string
	err := s.read(ctx, "erasures", func(reader Reader) (err error) {
		tenants, err = column[string](reader, "erasures")
		return err
	})
	for i := 0; i < len(tenants) && err == nil; i++ {
		_, err = s.continueErasure(ctx, tenantKeyed(tenants[i]), eraseBudget)
	}
	return err
}

// erasure is how far a tenant's erasure has got. reached is the last name done in its phase.
type erasure struct {
	phase   int64
	reached string
}

func (s *Store) continueErasure(ctx context.Context, tenant identity.Tenant, budget time.Duration) (done bool, err error) {
	from := origin{causeTenantErased, digest(tenant.Key())}
	return s.inChunks(ctx, budget, func(size int64) (more bool, err error) {
		var before erasure
		news := inbox.Erasure{Tenant: tenant}
		err = s.write(ctx, "erase_tenant", func(tx Tx) error {
			news.OutboxID = 0
			rows, err := collect(tx, "lock_erasure", func(e *erasure) []any { return []any{&e.phase, &e.reached} }, tenant.Key())
			if more = len(rows) > 0; err != nil || !more {
				return err
			}
			before = rows[0]
			after, err := before.advance(tx, tenant, from, size)
			if err == nil && before.phase == phaseInboxes && after.phase != phaseInboxes {
				news.OutboxID, err = addSweepRow(tx)
			}
			return err
		})
		switch {
		case err != nil || !more:
			return false, err
		case news.OutboxID != 0:
			s.erased(news)
		case before.phase == phaseDebris:
			_, err = s.clearScope(ctx, from.scope, size)
		}
		return true, err
	})
}

// advance does a chunk of a locked erasure, and saves how far that got.
func (e erasure) advance(tx Tx, tenant identity.Tenant, from origin, size int64) (next erasure, err error) {
	low, high := namesOf(tenant)
	low = max(low, e.reached)
	var names []string
	switch e.phase {
	case phaseEvents:
		names, err = abandonEvents(tx, low, high, from, size)
	case phaseInboxes:
		if names, err = column[string](tx, "inboxes_between", low, high, size); err == nil {
			err = eraseInboxes(tx, names, from)
		}
	case phaseLetters:
		ids, err := column[int64](tx, "all_letters_of_tenant", tenant.Key(), size)
		if deleteLetters(tx, ids); err != nil || int64(len(ids)) == size {
			return e, err
		}
	default:
		left, err := column[int64](tx, "any_debris_of", from.scope)
		if len(left) == 0 {
			tx.Exec("end_erasure", tenant.Key())
		}
		return e, err
	}
	if next = (erasure{phase: e.phase + 1}); int64(len(names)) == size {
		next = erasure{phase: e.phase, reached: names[size-1]}
	}
	tx.Exec("save_erasure", tenant.Key(), next.phase, next.reached)
	return next, err
}

// abandonEvents stops events' fan-outs and makes them debris, and returns their
// names. One that still has items becomes debris again with their inboxes.
func abandonEvents(tx Tx, low, high string, from origin, size int64) (names []string, err error) {
	var (
		planned   []int64
		abandoned debris
	)
	err = tx.Query("lock_events_between", func(row Row) error {
		var id int64
		var name, status string
		err := row.Scan(&id, &name, &status)
		names = append(names, name)
		abandoned.addEvent(id, from)
		if status == string(inbox.StatusScheduled) || status == string(inbox.StatusQueued) {
			planned = append(planned, id)
		}
		return err
	}, low, high, size)
	endPlans(tx, planned)
	abandoned.save(tx)
	return names, err
}
