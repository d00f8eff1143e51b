package ledger

import (
	"context"
	"errors"
	"math"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
	"github.com/belfry-gateway/belfry/internal/identity"
)

// Choose implements inbox.Responder. The inbox's lock decides which choice is first.
func (s *Store) Choose(ctx context.Context, id identity.Inbox, seq int64, action string) (*inbox.Item, inbox.Head, error) {
	var item *inbox.Item
	head, err := s.changeInbox(ctx, "choose", id, func(book *Book, h *Head) (err error) {
		item, err = book.choose(h, seq, action)
		return err
	})
	switch {
	case err == nil && head.Tag == 0:
		return nil, head, inbox.ErrItemNotFound
	case err == nil || errors.Is(err, inbox.ErrAlreadyChosen):
		return item, head, err
	}
	return nil, head, err
}

func (b *Book) choose(h *Head, seq int64, action string) (*inbox.Item, error) {
	var items []*inbox.Item
	b.Tx.Queue("items", intoItems(&items), h.ID, []int64{seq}, int64(math.MaxInt32))
	// A retraction counts from its first commit, which may not have reached this inbox.
	var status string
	b.Tx.Queue("status_of_item", sqldb.IntoValues(&status), h.ID, seq)
	states, err := b.itemsOf(h, []int64{seq})
	if err != nil {
		return nil, err
	}
	if len(states) == 0 || status == string(inbox.StatusRetracted) {
		return nil, inbox.ErrItemNotFound
	}
	item := items[0]
	switch {
	case !item.ExpiresAt.IsZero() && item.ExpiresAt.UnixMicro() <= b.Tx.Now():
		return nil, inbox.ErrItemNotFound
	case item.Chosen != "" && item.Chosen == action:
		return item, nil
	case item.Chosen != "":
		return item, inbox.ErrAlreadyChosen
	case !offersAction(item.Display, action):
		return nil, inbox.ErrUnknownAction
	}
	read, _ := states[0].after(inbox.ActionRead)
	b.update(h, states[0], read.with(func(d *details) { d.chosen = action }))
	item.Chosen, item.Seen, item.Read = action, true, true
	b.appendEdit(h, item)
	b.postState(h, inbox.StateChosen, []int64{read.Event}, action)
	if states[0].Marks&markRead == 0 {
		b.postState(h, inbox.StateRead, []int64{read.Event}, "")
	}
	return item, nil
}

// Click implements inbox.Responder.
func (s *Store) Click(ctx context.Context, id identity.Inbox, seqs []int64) (inbox.Head, error) {
	return s.changeInbox(ctx, "click", id, func(book *Book, h *Head) error {
		items, err := book.itemsOf(h, seqs)
		var read, readEvents, clickedEvents []int64
		for _, item := range items {
			next, changed := item.after(inbox.ActionRead)
			if changed {
				read = append(read, item.Seq)
			}
			if item.Marks&markRead == 0 {
				readEvents = append(readEvents, item.Event)
			}
			if unpackDetails(item.details).clickedAt == 0 {
				next, changed = next.with(func(d *details) { d.clickedAt = book.Tx.Now() }), true
				clickedEvents = append(clickedEvents, item.Event)
			}
			if changed {
				book.update(h, item, next)
			}
		}
		if len(read) > 0 {
			book.AppendState(h, inbox.ActionRead, inbox.Selection{Seqs: read})
		}
		book.postState(h, inbox.StateClicked, clickedEvents, "")
		book.postState(h, inbox.StateRead, readEvents, "")
		return err
	})
}
