package sqlstore

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/riverqueue/river"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/identity"
)

// letterPageBytes ends a page of dead letters early.
const letterPageBytes = 4 << 20

// AddDeadLetters implements inbox.DeadLetters.
func (s *Store) AddDeadLetters(ctx context.Context, letters []inbox.DeadLetter) error {
	return s.change(ctx, "dead_letter", func(book *ledger) error {
		for i := range letters {
			if err := addLetter(book.tx, book.now, 0, nil, &letters[i]); err != nil {
				return err
			}
		}
		return nil
	})
}

// addLetter takes, for a webhook's letter, its event and the job that replays it.
func addLetter(tx Tx, now, event int64, job []byte, letter *inbox.DeadLetter) error {
	if letter.Key == "" {
		return RolledBack(errors.New("a dead letter needs a key"))
	}
	tenantKey := ""
	if identity.CheckName(letter.Tenant) == nil {
		tenantKey = identity.Tenant{App: letter.App, Name: letter.Tenant}.Key()
	}
	ids, err := column[int64](tx, "insert_letter", digest(letter.App+":"+letter.Key), letter.App, tenantKey,
		blob(letter.Source), blob(letter.EventID), blob(letter.Reason), blob(letter.Message), blob(letter.TraceID),
		letter.Payload, int64(letter.Attempts), now, event, job)
	if err != nil || len(ids) == 0 {
		return err
	}
	// An event that names no tenant is the default tenant's.
	tenant := identity.Tenant{App: letter.App, Name: cmp.Or(letter.Tenant, identity.DefaultTenant)}
	var users [][]byte
	for _, name := range sortedSet(namesIn(tenant, letter.Users)) {
		users = append(users, digest(name))
	}
	tx.Exec("insert_letter_users", ids[0], users)
	return nil
}

// ListDeadLetters implements inbox.DeadLetters.
func (s *Store) ListDeadLetters(ctx context.Context, query inbox.DeadLetterQuery) (letters []inbox.DeadLetter, more bool, err error) {
	if !isText(query.Tenant) {
		return nil, false, nil
	}
	err = s.snapshot(ctx, "list_dead_letters", func(tx Snapshot) (err error) {
		ids := []int64{query.ID}
		if query.ID == 0 {
			if ids, more, err = letterPage(tx, &query); err != nil {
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

func letterPage(reader Reader, query *inbox.DeadLetterQuery) (ids []int64, more bool, err error) {
	statement, owner := "letters_of_app", query.App
	if query.Tenant != "" {
		statement, owner = "letters_of_tenant", identity.Tenant{App: query.App, Name: query.Tenant}.Key()
	}
	limit, total := cmp.Or(query.Limit, fullChunk), 0
	err = reader.Query(statement, func(row Row) error {
		var id int64
		var size int
		err := row.Scan(&id, &size)
		if more = len(ids) == limit || total >= letterPageBytes; !more {
			ids, total = append(ids, id), total+size
		}
		return err
	}, owner, query.After, int64(limit)+1)
	return ids, more, err
}

func readLetters(reader Reader, ids []int64) ([]inbox.DeadLetter, error) {
	var letters []inbox.DeadLetter
	err := reader.Query("letters", func(row Row) error {
		var (
			letter                                  inbox.DeadLetter
			failedAt, replayedAt                    int64
			tenant                                  string
			source, eventID, reason, message, trace []byte
		)
		err := row.Scan(&letter.ID, &failedAt, &replayedAt, &letter.Attempts, &letter.App, &tenant,
			&source, &eventID, &reason, &message, &trace, &letter.Payload)
		letter.FailedAt, letter.Tenant = instant(failedAt), tenantKeyed(tenant).Name
		if replayedAt != 0 {
			letter.ReplayedAt = instant(replayedAt)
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
func (s *Store) DeadLetter(ctx context.Context, app string, id int64) (inbox.DeadLetter, error) {
	var letters []inbox.DeadLetter
	err := s.read(ctx, "get_dead_letter", func(reader Reader) (err error) {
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

func lockLetter(tx Tx, app string, id int64) (replayedAt int64, job []byte, err error) {
	var owner string
	if err = tx.Query("lock_letter", scanInto(&owner, &replayedAt, &job), id); err == nil && (owner == "" || owner != app) {
		err = inbox.ErrDeadLetterNotFound
	}
	return replayedAt, job, err
}

// MarkReplayed implements inbox.DeadLetters.
func (s *Store) MarkReplayed(ctx context.Context, app string, id int64, as *inbox.Event) error {
	return s.change(ctx, "replay_dead_letter", func(book *ledger) (err error) {
		// The event is locked first, as its retraction does it.
		var events []eventRow
		if as != nil {
			if events, err = lockEvents(book.tx, "lock_event", nameIn(as.Tenant, as.ID)); err != nil {
				return err
			}
		}
		replayedAt, args, err := lockLetter(book.tx, app, id)
		if err != nil || replayedAt != 0 {
			return err
		}
		book.tx.Exec("mark_replayed", id, book.now)
		for i := range events {
			if events[i].status == string(inbox.StatusRetracted) {
				deleteLetters(book.tx, []int64{id})
			} else {
				book.tx.Exec("link_letter", id, events[i].id)
			}
		}
		if len(args) == 0 {
			return nil
		}
		var job escalationJob
		if err := json.Unmarshal(args, &job); err != nil {
			return RolledBack(fmt.Errorf("read the job of dead letter %d: %w", id, err))
		}
		job.Since = book.now
		book.jobs = []river.InsertManyParams{job.forApp(app)}
		return nil
	})
}

// DeleteDeadLetter implements inbox.DeadLetters.
func (s *Store) DeleteDeadLetter(ctx context.Context, app string, id int64) error {
	return s.write(ctx, "delete_dead_letter", func(tx Tx) error {
		_, _, err := lockLetter(tx, app, id)
		if err == nil {
			deleteLetters(tx, []int64{id})
		}
		return err
	})
}

func deleteLetters(tx Tx, ids []int64) {
	tx.Exec("delete_letters", ids)
	tx.Exec("delete_letter_users", ids)
}

// CountDeadLetters implements inbox.DeadLetters.
func (s *Store) CountDeadLetters(ctx context.Context) (map[string]int64, error) {
	counts := map[string]int64{}
	err := s.read(ctx, "count_dead_letters", func(reader Reader) error {
		return reader.Query("count_letters", func(row Row) error {
			var app string
			var count int64
			err := row.Scan(&app, &count)
			counts[app] = count
			return err
		})
	})
	return counts, err
}
