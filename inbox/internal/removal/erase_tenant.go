package removal

import (
	"context"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/inbox/internal/ledger"
	"github.com/belfry-gateway/belfry/inbox/internal/letters"
	"github.com/belfry-gateway/belfry/inbox/internal/spread"
	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
	"github.com/belfry-gateway/belfry/inbox/internal/tasks"
	"github.com/belfry-gateway/belfry/internal/identity"
)

// The phases of a tenant's erasure. Events come first, to stop their broadcasts.
const (
	phaseEvents int64 = iota
	phaseInboxes
	phaseLetters
	phaseDebris
)

// EraseTenant implements inbox.Eraser. An erasure that is under way may have
// passed what was stored since it began, so another follows it.
func (s Store) EraseTenant(ctx context.Context, tenant identity.Tenant) (done bool, err error) {
	deadline := time.Now().Add(eraseBudget)
	search := searchInRequest{Search: letters.Search{App: tenant.App, Tenant: tenant.Name}}
	for range 2 {
		var begun []string
		err = s.DB.Write(ctx, "begin_erasure", func(tx sqldb.Tx) (err error) {
			if begun, err = sqldb.Column[string](tx, "begin_erasure", tenant.Key()); err != nil {
				return err
			}
			return search.step(tx)
		})
		if err != nil {
			return false, err
		}
		done, err = tasks.InChunks(ctx, s.DB, time.Until(deadline), func(size int64) (more bool, err error) {
			if search.more {
				return true, s.DB.Write(ctx, "search_dead_letters", search.step)
			}
			err = s.DB.InTurn(ctx, func(ctx context.Context) (err error) {
				more, err = s.continueErasure(ctx, tenant, size)
				return err
			})
			return more, err
		})
		if !done || len(begun) > 0 {
			break
		}
	}
	return done, err
}

// continueErasures works on the erasures of tenants that their callers left.
func (s Store) continueErasures(ctx context.Context, turn *tasks.Turn) (err error) {
	for _, key := range turn.Tenants {
		if turn.More[key], err = s.continueErasure(ctx, ledger.TenantKeyed(key), turn.Share); err != nil {
			return err
		}
	}
	return nil
}

// erasure is how far a tenant's erasure has got. reached is the last name done in its phase.
type erasure struct {
	phase   int64
	reached string
}

func (s Store) continueErasure(ctx context.Context, tenant identity.Tenant, size int64) (more bool, err error) {
	from := ledger.Origin{Cause: ledger.CauseTenantErased, Scope: ledger.TenantDigest(tenant)}
	var before erasure
	news := inbox.Erasure{Tenant: tenant}
	err = s.DB.TryWrite(ctx, "erase_tenant", func(tx sqldb.Tx) error {
		news.OutboxID = 0
		rows, err := sqldb.Collect(tx, "lock_erasure", func(e *erasure) []any { return []any{&e.phase, &e.reached} }, tenant.Key())
		if more = len(rows) > 0; err != nil || !more {
			return err
		}
		before = rows[0]
		after, err := before.advance(tx, tenant, from, size)
		if err == nil && before.phase == phaseInboxes && after.phase != phaseInboxes {
			ledger.AddSweepRow(tx, &news.OutboxID)
		}
		return err
	})
	switch {
	case err != nil || !more:
		return false, err
	case news.OutboxID != 0:
		s.erased(news)
	case before.phase == phaseDebris:
		_, err = s.clearScope(ctx, from.Scope, size)
	}
	return true, err
}

// advance does a chunk of a locked erasure, and saves how far that got.
func (e erasure) advance(tx sqldb.Tx, tenant identity.Tenant, from ledger.Origin, size int64) (next erasure, err error) {
	low, high := ledger.NamesOf(tenant)
	low = max(low, e.reached)
	var names []string
	switch e.phase {
	case phaseEvents:
		names, err = abandonEvents(tx, low, high, from, size)
	case phaseInboxes:
		if names, err = sqldb.Column[string](tx, "inboxes_between", low, high, size); err == nil {
			err = eraseInboxes(tx, names, from)
		}
	case phaseLetters:
		ids, err := sqldb.Column[int64](tx, "all_letters_of_tenant", tenant.Key(), size)
		if letters.Delete(tx, ids); err != nil || int64(len(ids)) == size {
			return e, err
		}
	default:
		left, err := sqldb.Column[int64](tx, "any_debris_of", from.Scope)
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

// abandonEvents stops events' broadcasts and makes them debris, and returns their
// names. One that still has items becomes debris again with their inboxes.
func abandonEvents(tx sqldb.Tx, low, high string, from ledger.Origin, size int64) (names []string, err error) {
	var (
		planned   []int64
		abandoned ledger.Debris
	)
	err = tx.Query("lock_events_between", func(row sqldb.Row) error {
		var id int64
		var name, status string
		err := row.Scan(&id, &name, &status)
		names = append(names, name)
		abandoned.AddEvent(id, from)
		if status == string(inbox.StatusScheduled) || status == string(inbox.StatusQueued) {
			planned = append(planned, id)
		}
		return err
	}, low, high, size)
	spread.Cancel(tx, planned)
	abandoned.Save(tx)
	return names, err
}
