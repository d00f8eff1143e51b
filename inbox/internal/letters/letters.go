// Package letters keeps dead letters.
package letters

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"slices"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/inbox/internal/ledger"
	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
	"github.com/belfry-gateway/belfry/internal/identity"
)

// SQL has the package's statements.
//
//go:embed sql/*.sql
var SQL embed.FS

const (
	// letterPageBytes ends a page of dead letters early.
	letterPageBytes = 4 << 20
	defaultPage     = 1000
)

// Store implements inbox.DeadLetters.
type Store struct {
	DB *sqldb.Client
	// Repost enqueues a webhook again, from the job that its letter keeps.
	Repost func(tx sqldb.Tx, job []byte) error
}

// AddDeadLetters implements inbox.DeadLetters.
func (s Store) AddDeadLetters(ctx context.Context, letters []inbox.DeadLetter) error {
	return s.DB.Write(ctx, "dead_letter", func(tx sqldb.Tx) error {
		for i := range letters {
			if err := Add(tx, 0, nil, &letters[i]); err != nil {
				return err
			}
		}
		return nil
	})
}

// Add takes, for a webhook's letter, its event and the job that replays it.
func Add(tx sqldb.Tx, event int64, job []byte, letter *inbox.DeadLetter) error {
	if letter.Key == "" {
		return sqldb.RolledBack(errors.New("a dead letter needs a key"))
	}
	tenantKey := ""
	if identity.CheckName(letter.Tenant) == nil {
		tenantKey = identity.Tenant{App: letter.App, Name: letter.Tenant}.Key()
	}
	var exact int64
	if letter.Exact {
		exact = 1
	}
	ids, err := sqldb.Column[int64](tx, "insert_letter", ledger.Digest(letter.App+":"+letter.Key), letter.App, tenantKey,
		ledger.Blob(letter.Source), ledger.Blob(letter.EventID), ledger.Blob(letter.Reason), ledger.Blob(letter.Message), ledger.Blob(letter.TraceID),
		letter.Payload, int64(letter.Attempts), tx.Now(), event, job, encodeEnvelope(letter.Envelope), exact)
	if err != nil || len(ids) == 0 {
		return err
	}
	// An event that names no tenant is the default tenant's.
	tenant := identity.Tenant{App: letter.App, Name: cmp.Or(letter.Tenant, identity.DefaultTenant)}
	var users [][]byte
	for _, name := range sqldb.SortedSet(ledger.NamesIn(tenant, letter.Users)) {
		users = append(users, ledger.Digest(name))
	}
	tx.Exec("insert_letter_users", ids[0], users)
	return nil
}

// ListDeadLetters implements inbox.DeadLetters.
func (s Store) ListDeadLetters(ctx context.Context, query inbox.DeadLetterQuery) (letters []inbox.DeadLetter, more bool, err error) {
	if !ledger.IsText(query.Tenant) {
		return nil, false, nil
	}
	err = s.DB.Snapshot(ctx, "list_dead_letters", func(tx sqldb.Snapshot) (err error) {
		ids := []int64{query.ID}
		if query.ID == 0 {
			statement, owner := "letters_of_app", query.App
			if query.Tenant != "" {
				statement, owner = "letters_of_tenant", identity.Tenant{App: query.App, Name: query.Tenant}.Key()
			}
			if ids, more, err = letterPage(tx, statement, owner, query.After, cmp.Or(query.Limit, defaultPage)); err != nil {
				return err
			}
		}
		letters, err = readLetters(tx, ids)
		return err
	})
	return slices.DeleteFunc(letters, func(letter inbox.DeadLetter) bool {
		return letter.App != query.App || query.Tenant != "" && letter.Tenant != query.Tenant || letter.ID <= query.After
	}), more, err
}

func letterPage(reader sqldb.Reader, statement, owner string, after int64, limit int) (ids []int64, more bool, err error) {
	total := 0
	err = reader.Query(statement, func(row sqldb.Row) error {
		var id int64
		var size int
		err := row.Scan(&id, &size)
		if more = len(ids) == limit || total >= letterPageBytes; !more {
			ids, total = append(ids, id), total+size
		}
		return err
	}, owner, after, int64(limit)+1)
	return ids, more, err
}

func readLetters(reader sqldb.Reader, ids []int64) ([]inbox.DeadLetter, error) {
	var letters []inbox.DeadLetter
	err := reader.Query("letters", func(row sqldb.Row) error {
		var (
			letter                                            inbox.DeadLetter
			failedAt, replayedAt                              int64
			tenant                                            string
			source, eventID, reason, message, trace, envelope []byte
		)
		err := row.Scan(&letter.ID, &failedAt, &replayedAt, &letter.Attempts, &letter.App, &tenant,
			&source, &eventID, &reason, &message, &trace, &letter.Payload, &envelope)
		if err == nil {
			letter.Envelope, err = decodeEnvelope(envelope)
		}
		letter.FailedAt, letter.Tenant = ledger.Instant(failedAt), ledger.TenantKeyed(tenant).Name
		if replayedAt != 0 {
			letter.ReplayedAt = ledger.Instant(replayedAt)
		}
		letter.Source, letter.EventID, letter.TraceID = string(source), string(eventID), string(trace)
		letter.Reason, letter.Message = string(reason), string(message)
		letters = append(letters, letter)
		return err
	}, ids)
	slices.SortFunc(letters, func(a, b inbox.DeadLetter) int { return cmp.Compare(a.ID, b.ID) })
	return letters, err
}

// DeadLetter implements inbox.DeadLetters.
func (s Store) DeadLetter(ctx context.Context, app string, id int64) (inbox.DeadLetter, error) {
	var letters []inbox.DeadLetter
	err := s.DB.Read(ctx, "get_dead_letter", func(reader sqldb.Reader) (err error) {
		letters, err = readLetters(reader, []int64{id})
		return err
	})
	if err != nil {
		return inbox.DeadLetter{}, err
	}
	if len(letters) == 0 || letters[0].App != app {
		return inbox.DeadLetter{}, inbox.ErrDeadLetterNotFound
	}
	return letters[0], nil
}

func lockLetter(tx sqldb.Tx, app string, id int64) (replayedAt int64, job []byte, err error) {
	var owner string
	if err = tx.Query("lock_letter", sqldb.IntoValues(&owner, &replayedAt, &job), id); err == nil && (owner == "" || owner != app) {
		err = inbox.ErrDeadLetterNotFound
	}
	return replayedAt, job, err
}

// MarkReplayed implements inbox.DeadLetters.
func (s Store) MarkReplayed(ctx context.Context, app string, id int64, as *inbox.Event) error {
	return s.DB.Write(ctx, "replay_dead_letter", func(tx sqldb.Tx) error {
		// The event is locked first, as its retraction does it.
		var event int64
		var status string
		if as != nil {
			tx.Queue("lock_replayed_event", sqldb.IntoValues(&event, &status), ledger.NameIn(as.Tenant, as.ID))
		}
		replayedAt, job, err := lockLetter(tx, app, id)
		if err != nil || replayedAt != 0 {
			return err
		}
		tx.Exec("mark_replayed", id, tx.Now())
		if status == string(inbox.StatusRetracted) {
			Delete(tx, []int64{id})
		} else if event != 0 {
			tx.Exec("link_letter", id, event)
		}
		if len(job) == 0 {
			return nil
		}
		return s.Repost(tx, job)
	})
}

// DeleteDeadLetter implements inbox.DeadLetters.
func (s Store) DeleteDeadLetter(ctx context.Context, app string, id int64) error {
	return s.DB.Write(ctx, "delete_dead_letter", func(tx sqldb.Tx) error {
		_, _, err := lockLetter(tx, app, id)
		if err == nil {
			Delete(tx, []int64{id})
		}
		return err
	})
}

// Delete queues the statements.
func Delete(tx sqldb.Tx, ids []int64) {
	tx.Exec("delete_letters", ids)
	tx.Exec("delete_letter_users", ids)
}

// CountDeadLetters implements inbox.DeadLetters.
func (s Store) CountDeadLetters(ctx context.Context) (map[string]int64, error) {
	counts := map[string]int64{}
	err := s.DB.Read(ctx, "count_dead_letters", func(reader sqldb.Reader) error {
		return reader.Query("count_letters", func(row sqldb.Row) error {
			var app string
			var count int64
			err := row.Scan(&app, &count)
			counts[app] = count
			return err
		})
	})
	return counts, err
}
