package inboxtest

import (
	"context"
	"errors"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/belfry-gateway/belfry/inbox"
)

var responseTests = []test{
	{"the first choice wins", choices},
	{"of two choices at once, one wins", concurrentChoices},
	{"a retracted event takes no choice, though its item has yet to go", choiceAfterRetraction},
	{"a click reads an item and keeps its first time", clicks},
}

func choices(f *fixture) {
	choose := func(seq int64, action string, want error) *inbox.Item {
		f.Helper()
		item, _, err := f.store.Choose(f.ctx, alice, seq, action)
		f.fails(err, want)
		return item
	}
	choose(1, "yes", inbox.ErrItemNotFound)
	equal(f, "inboxes", f.rows("belfry_heads"), 0)
	f.publish(Event("plain", "alice"), invitation("deleted", "alice"), invitation("a", "alice", "bob"))
	before := f.act(alice, inbox.ActionDelete, ids(2))
	for _, seq := range []int64{2, 4, 99} {
		choose(seq, "yes", inbox.ErrItemNotFound)
	}
	choose(1, "yes", inbox.ErrUnknownAction)
	choose(3, "", inbox.ErrUnknownAction)
	choose(3, "maybe", inbox.ErrUnknownAction)

	item, head, err := f.store.Choose(f.ctx, alice, 3, "yes")
	f.must(err)
	equal(f, "the item", []any{item.Chosen, item.Read, item.Seen, item}, []any{"yes", true, true, f.newest("alice")})
	equal(f, "counts", head.Counts, inbox.Counts{Unread: 1, Unseen: 1})
	equal(f, "the same again", choose(3, "yes", nil), item)
	equal(f, "another", choose(3, "no", inbox.ErrAlreadyChosen), item)
	equal(f, "entries", f.replay(after(alice, before.Position)).Entries, []inbox.Entry{{Position: head.Position, Kind: inbox.EntryEdit, Item: item}})
	equal(f, "another user's item", f.newest("bob").Chosen, "")

	f.act(alice, inbox.ActionUnread, upTo(3))
	f.must(f.store.Edit(f.ctx, acme, "a", inbox.Patch{Display: new([]byte(`{"actions":null}`))}))
	equal(f, "the choice after other changes", choose(3, "yes", nil).Chosen, "yes")
	equal(f, "another, which is no longer offered", choose(3, "no", inbox.ErrAlreadyChosen).Chosen, "yes")

	f.publish(expiring(invitation("expired", "alice")))
	f.expireAll()
	choose(f.head(alice).Seq, "yes", inbox.ErrItemNotFound)
}

func concurrentChoices(f *fixture) {
	const items = 10
	for _, id := range numbered("e", items) {
		f.publish(invitation(id, "alice"))
	}
	var won atomic.Int64
	var devices errgroup.Group
	for action, store := range map[string]inbox.Store{"yes": f.store, "no": f.replica()} {
		devices.Go(func() error {
			for seq := range int64(items) {
				if _, _, err := store.Choose(f.ctx, alice, seq+1, action); err == nil {
					won.Add(1)
				} else if !errors.Is(err, inbox.ErrAlreadyChosen) {
					return err
				}
			}
			return nil
		})
	}
	f.must(devices.Wait())
	equal(f, "choices that won", won.Load(), items)
	equal(f, "entries", f.head(alice).Seq, 2*items)
}

func choiceAfterRetraction(f *fixture) {
	users := numbered("u", 130)
	f.publish(invitation("a", users...))
	ctx, leave := context.WithCancel(f.ctx)
	f.onCommit.Store((*func())(&leave))
	f.fails(f.store.Retract(ctx, acme, "a"), context.Canceled)
	last := acme.Inbox(users[len(users)-1])
	equal(f, "the item left behind", f.held(last), []string{"a"})
	_, _, err := f.store.Choose(f.ctx, last, 1, "yes")
	f.fails(err, inbox.ErrItemNotFound)
}

func clicks(f *fixture) {
	click := func(seqs ...int64) inbox.Head {
		head, err := f.store.Click(f.ctx, alice, seqs)
		f.must(err)
		return head
	}
	equal(f, "no inbox", click(1), inbox.Head{})
	f.fill("alice", "e", 3)
	before := f.act(alice, inbox.ActionRead, ids(3))
	head := click(3, 2, 2, 99)
	equal(f, "entries", f.replay(after(alice, before.Position)).Entries,
		[]inbox.Entry{{Position: head.Position, Kind: inbox.EntryState, Action: inbox.ActionRead, Selection: ids(2)}})
	equal(f, "counts", head.Counts, inbox.Counts{Unread: 1, Unseen: 1})
	items := f.list(alice, inbox.Query{}).Items
	for i, item := range items {
		equal(f, "clicked", !item.ClickedAt.IsZero(), i < 2)
	}
	equal(f, "the head after another click", click(2, 3), head)
	equal(f, "the items after it", f.list(alice, inbox.Query{}).Items, items)
}
