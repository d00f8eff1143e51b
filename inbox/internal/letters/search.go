package letters

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/inbox/internal/ledger"
	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
	"github.com/belfry-gateway/belfry/inbox/internal/tasks"
	"github.com/belfry-gateway/belfry/internal/identity"
)

// searchMemory is how long a long search that has ended keeps its place, under a
// digest. Without that, a caller who repeats an erasure would never see it done.
const searchMemory = 24 * time.Hour

// Search deletes the letters whose owners are not known exactly, and that have an
// erased name anywhere in them. Without a User, that is the tenant's.
type Search struct {
	App    string `json:"app"`
	Tenant string `json:"tenant"`
	User   string `json:"user,omitzero"`
}

// Step searches one page of letters. While more remain, a task holds the search.
func (s Search) Step(tx sqldb.Tx) (more bool, err error) {
	tenant := identity.Tenant{App: s.App, Name: s.Tenant}
	task := tasks.Task{Queue: tasks.Searches, Tenant: ledger.TenantDigest(tenant)}
	if s.User != "" {
		task.Tenant = ledger.Digest(tenant.Inbox(s.User).Key())
	}
	if err := tx.Query("lock_search", sqldb.IntoValues(&task.ID, &task.Seq), task.Tenant, task.Queue); err != nil {
		return false, err
	}
	return s.advance(tx, &task)
}

// advance takes the task's Seq for the last letter searched.
func (s Search) advance(tx sqldb.Tx, task *tasks.Task) (more bool, err error) {
	ids, more, err := letterPage(tx, "inexact_letters", s.App, task.Seq, defaultPage)
	if err == nil && len(ids) > 0 {
		task.Seq, err = ids[len(ids)-1], s.deleteAmong(tx, ids)
	}
	if err != nil {
		return false, err
	}
	task.DueAt, task.Detail = tx.Now()+searchMemory.Microseconds(), nil
	if more {
		task.DueAt = tx.Now()
		task.Detail, _ = json.Marshal(s) // Strings cannot fail.
	}
	if task.ID != 0 {
		tx.Exec("save_search", task.ID, task.DueAt, task.Seq, task.Detail)
	} else if more {
		var changes tasks.Changes
		changes.Add(task)
		changes.Save(tx)
	}
	return more, nil
}

func (s Search) deleteAmong(tx sqldb.Tx, ids []int64) error {
	page, err := readLetters(tx, ids)
	name := newMention(cmp.Or(s.User, s.Tenant))
	var found []int64
	for i := range page {
		if s.finds(name, &page[i]) {
			found = append(found, page[i].ID)
		}
	}
	Delete(tx, found)
	return err
}

func (s Search) finds(name mention, letter *inbox.DeadLetter) bool {
	// A message may have its tenant in a field of its own, and then passes for the default one's.
	mayBeTheTenants := letter.Tenant == s.Tenant || letter.Tenant == "" || letter.Tenant == identity.DefaultTenant
	needsNoNaming := s.User == "" && s.Tenant == identity.DefaultTenant
	return mayBeTheTenants && (needsNoNaming || name.inLetter(letter))
}

func (m mention) inLetter(letter *inbox.DeadLetter) bool {
	for _, value := range letter.Envelope.Headers {
		if m.in([]byte(value)) {
			return true
		}
	}
	return m.in([]byte(letter.Envelope.Key)) || m.in([]byte(letter.Envelope.Subject)) || m.in(letter.Payload)
}

// Searches is the work of going on with the searches that their callers left.
func Searches(db *sqldb.Client, interval time.Duration) tasks.Kind {
	return tasks.OfQueue(tasks.Searches, interval, func(ctx context.Context, turn *tasks.Turn) error {
		// A page is a chunk's worth, so the others keep their places in line.
		for _, waiting := range turn.Tenants {
			turn.More[waiting] = true
		}
		first := &tasks.Turn{Tenants: turn.Tenants[:1], Share: 1, More: turn.More}
		return db.TryWrite(ctx, "search_dead_letters", func(tx sqldb.Tx) error {
			claimed, err := tasks.ClaimQueue(tx, first, tasks.Searches)
			if err != nil || len(claimed[0]) == 0 {
				return err
			}
			return resume(tx, &claimed[0][0])
		})
	})
}

func resume(tx sqldb.Tx, task *tasks.Task) error {
	if len(task.Detail) == 0 {
		var changes tasks.Changes
		changes.Finish(task)
		changes.Save(tx)
		return nil
	}
	var search Search
	err := json.Unmarshal(task.Detail, &search)
	if err == nil {
		_, err = search.advance(tx, task)
	}
	return err
}
