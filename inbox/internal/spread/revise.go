package spread

import (
	"context"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/inbox/internal/ledger"
	"github.com/belfry-gateway/belfry/inbox/internal/letters"
	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
	"github.com/belfry-gateway/belfry/inbox/internal/tasks"
)

type eventItem struct {
	event      *eventRow
	inbox, seq int64
}

// revisionStep is one event's part of a chunk.
type revisionStep struct {
	event *eventRow
	slice int64
	// items has one more than the slice if the revision is to go on.
	items   []eventItem
	letters []int64
}

// reviseDue expires events, and finishes the revisions that their callers left.
func (s Store) reviseDue(ctx context.Context, turn *tasks.Turn) error {
	turn.Urgent = true
	return s.Ledger.TryChange(ctx, "sweep", func(book *ledger.Book) error {
		claimed, err := tasks.Claim(book.Tx, turn, "claim_revisions", (*eventRow).fields)
		if err != nil {
			return err
		}
		var steps []*revisionStep
		for i, tenant := range turn.Tenants {
			left := turn.Share
			for j := 0; j < len(claimed[i]) && left > 0; j++ {
				steps = append(steps, &revisionStep{event: &claimed[i][j], slice: left})
				left -= max(1, claimed[i][j].recipients)
			}
			turn.More[tenant] = left <= 0
		}
		more, err := revise(book, steps, book.Tx.Now())
		for tenant := range turn.More {
			turn.More[tenant] = turn.More[tenant] || more
		}
		return err
	})
}

// revise does a slice of the revisions of locked events; a retraction's ends with
// its dead letters. Those that it does not finish are due again at resumeAt.
func revise(book *ledger.Book, steps []*revisionStep, resumeAt int64) (more bool, err error) {
	for _, step := range steps {
		step.queueReads(book.Tx)
	}
	if err := book.Tx.Flush(); err != nil {
		return false, err
	}
	var (
		progress             sqldb.Arrays
		items                []eventItem
		removed, deadLetters []int64
		inboxes              []int64
	)
	for _, step := range steps {
		event := step.event
		goesOn := int64(len(step.items)+len(step.letters)) > step.slice
		taken := step.items[:min(int64(len(step.items)), step.slice)]
		for _, item := range taken {
			items, inboxes, event.revisedTo = append(items, item), append(inboxes, item.inbox), item.inbox
		}
		deadLetters = append(deadLetters, step.letters[:min(len(step.letters), int(step.slice)-len(taken))]...)
		switch {
		case goesOn:
			more = true
			progress.Add(event.id, event.revision, event.revisedTo, resumeAt, event.tenant())
		case event.revision == revisionRemove:
			removed = append(removed, event.id)
		case event.revision == revisionEdit || event.reviseAt > 0:
			progress.Add(event.id, revisionNone, int64(0), event.expiryToCome(), event.tenant())
		}
	}
	book.LockFree(inboxes)
	missed, err := reviseItems(book, items)
	for _, item := range missed {
		addRevisit(book, &tasks.Task{Tenant: item.event.tenant(), Event: item.event.id, Inbox: item.inbox, Seq: item.seq})
	}
	book.Finally(func() {
		book.Tx.Exec("save_revisions", progress.Args()...)
		book.Tx.Exec("wipe_removed", removed)
		book.Tx.Exec("park_removals", removed)
		letters.Delete(book.Tx, deadLetters)
	})
	return more, err
}

func (e *eventRow) expiryToCome() int64 {
	if e.Wiped() {
		return 0
	}
	return max(e.ExpiresAt, 0)
}

// removalReason is for an event that is over.
func (e *eventRow) removalReason() inbox.RemovalReason {
	if e.status == string(inbox.StatusRetracted) {
		return inbox.RemovedRetracted
	}
	return inbox.RemovedExpired
}

func (s *revisionStep) queueReads(tx sqldb.Tx) {
	event := s.event
	if event.revision != revisionRemove && event.Expired(tx.Now()) && !event.Wiped() {
		event.revision, event.revisedTo = revisionRemove, 0
	}
	if event.revision == revisionNone {
		return
	}
	tx.Queue("event_items", sqldb.Into(&s.items, func(item *eventItem) []any {
		item.event = event
		return []any{&item.inbox, &item.seq}
	}), event.id, event.revisedTo, s.slice+1)
	if event.status == string(inbox.StatusRetracted) {
		tx.Queue("letters_of_event", sqldb.IntoColumn(&s.letters), event.id, s.slice+1)
	}
}

// reviseItems makes items agree with their events, after the locks of the heads.
// It returns those that are not gone, in inboxes that are not locked.
func reviseItems(book *ledger.Book, items []eventItem) (missed []eventItem, err error) {
	var wanted sqldb.Arrays
	eventOf := map[[2]int64]*eventRow{}
	for _, item := range items {
		if key := [2]int64{item.inbox, item.seq}; eventOf[key] == nil {
			wanted.Add(item.inbox, item.seq)
			eventOf[key] = item.event
		}
	}
	states, err := book.ItemStates(wanted)
	removed := map[*ledger.Head][]int64{}
	for _, item := range states {
		h, event := book.Head(item.Inbox), eventOf[[2]int64{item.Inbox, item.Seq}]
		switch {
		case item.Gone():
		case h == nil:
			missed = append(missed, eventItem{event, item.Inbox, item.Seq})
		case event.over(book.Tx.Now()):
			// The end of the revision wipes the event, so it need not become debris.
			item.Event = 0
			book.Remove(h, item, event.removalReason())
			removed[h] = append(removed[h], item.Seq)
		default:
			book.AppendEdit(h, item, event.event())
		}
	}
	for h, seqs := range removed {
		book.AppendState(h, inbox.ActionDelete, inbox.Selection{Seqs: sqldb.SortedSet(seqs)})
	}
	return missed, err
}
