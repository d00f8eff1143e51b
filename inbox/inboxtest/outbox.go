package inboxtest

import (
	"slices"
	"strings"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
)

var outboxTests = []test{{"the outbox leases what its writers left", outboxLeases}}

func (f *fixture) claim(claim inbox.OutboxClaim) (rows []inbox.OutboxRow, ids []int64) {
	f.Helper()
	rows, err := f.store.ClaimOutbox(f.ctx, claim)
	f.must(err)
	for _, row := range rows {
		ids = append(ids, row.ID)
	}
	return rows, ids
}

func outboxLeases(f *fixture) {
	empty := func() bool {
		age, err := f.store.OutboxAge(f.ctx)
		f.must(err)
		return age == 0
	}
	equal(f, "empty at first", empty(), true)
	f.publish(Event("a", "alice"))
	f.publish(Event("b", "alice", "bob"), Event("c", "alice"))
	f.publish(Event("d", "bob"))
	var ids []int64
	for _, commit := range f.takeCommits() {
		ids = append(ids, commit.OutboxID)
	}
	f.must(f.store.ClearOutbox(f.ctx, ids[:1]))

	_, got := f.claim(inbox.OutboxClaim{Owner: "one", MinAge: time.Hour, Lease: time.Hour, Limit: 9})
	equal(f, "young rows", got, nil)
	rows, got := f.claim(inbox.OutboxClaim{Owner: "one", Lease: time.Hour, Limit: 1})
	equal(f, "the oldest row", got, ids[1:2])
	slices.SortFunc(rows[0].Hints, func(a, b inbox.Hint) int { return strings.Compare(a.Inbox.User, b.Inbox.User) })
	equal(f, "hints", rows[0].Hints, []inbox.Hint{{Inbox: alice, Seq: 3}, {Inbox: bob, Seq: 1}})
	_, got = f.claim(inbox.OutboxClaim{Owner: "two", Limit: 9})
	equal(f, "rows without a lease", got, ids[2:])
	_, got = f.claim(inbox.OutboxClaim{Owner: "three", Lease: time.Hour, Limit: 9})
	equal(f, "rows whose lease ran out", got, ids[2:])

	f.must(f.store.FinishOutbox(f.ctx, "one", ids))
	f.must(f.store.FinishOutbox(f.ctx, "two", ids))
	equal(f, "empty while another owner holds a row", empty(), false)
	f.must(f.store.FinishOutbox(f.ctx, "three", ids))
	equal(f, "empty at last", empty(), true)
}
