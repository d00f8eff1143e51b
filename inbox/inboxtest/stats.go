package inboxtest

import (
	"maps"
	"slices"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
)

var statsTests = []test{
	{"replicas' reports are kept by app, and outlast a replica until they are old", replicaReports},
	{"an overview counts its own app's backlogs alone", appBacklogs},
}

func (f *fixture) overview(app string) inbox.Overview {
	f.Helper()
	overview, err := f.store.Overview(f.ctx, app)
	f.must(err)
	return overview
}

func replicaReports(f *fixture) {
	f.must(f.store.SaveReports(f.ctx, "a", map[string][]byte{"shop": []byte("stale"), "blog": []byte("other")}, false))
	f.must(f.store.SaveReports(f.ctx, "a", map[string][]byte{"shop": []byte("first")}, false))
	f.must(f.replica().SaveReports(f.ctx, "b", map[string][]byte{"shop": []byte("last")}, true))
	f.must(f.store.SaveReports(f.ctx, "idle", nil, false))
	f.reopen()
	both := []inbox.ReplicaReport{{Replica: "b", Report: []byte("last")}, {Replica: "a", Report: []byte("first")}}
	equal(f, "the reports", f.overview("shop").Reports, both)
	equal(f, "the replicas that run", slices.Sorted(maps.Keys(f.overview("shop").Silent)), []string{"a", "idle"})

	_, err := f.db.SQL.Exec("UPDATE belfry_stats SET saved_at = saved_at - 7200000000 WHERE replica = 'a'")
	f.must(err)
	equal(f, "the silence of a", f.overview("shop").Silent["a"].Round(time.Hour), 2*time.Hour)
	f.must(f.store.PruneReports(f.ctx))
	equal(f, "the reports after pruning", f.overview("shop").Reports, both[:1])
	equal(f, "the rows after pruning", f.rows("belfry_stats"), 2)
}

func appBacklogs(f *fixture) {
	neighbour := with(scheduled(Event("n", "alice"), time.Hour), func(e *inbox.Event) { e.Tenant.App = "shop2" })
	f.publish(Event("plain", "alice"), scheduled(Event("later", "alice"), time.Hour), scheduled(Event("cancelled", "bob"), time.Hour),
		toTopic(Event("one")), toEveryone(Event("two")), neighbour)
	f.must(f.store.Retract(f.ctx, acme, "cancelled"))
	foreign := letter("foreign", "acme")
	foreign.App = "shop2"
	f.must(f.store.AddDeadLetters(f.ctx, []inbox.DeadLetter{letter("a", "acme"), letter("b", ""), letter("c", ""), foreign}))
	letters, _ := f.letters(inbox.DeadLetterQuery{App: "shop", Limit: 1})
	f.must(f.store.MarkReplayed(f.ctx, "shop", letters[0].ID, nil))

	counts := func(app string) [3]int64 {
		overview := f.overview(app)
		return [3]int64{overview.Scheduled.Waiting, overview.Queued.Waiting, overview.DeadLetters}
	}
	equal(f, "shop's counts", counts("shop"), [3]int64{1, 2, 2})
	equal(f, "shop2's counts", counts("shop2"), [3]int64{1, 0, 1})
	equal(f, "the counts of an app with a shorter name", counts("sho"), [3]int64{})
	equal(f, "how long a future event has been due", f.overview("shop").Scheduled.Overdue, 0)
	equal(f, "that the queued events have been due since they came", f.overview("shop").Queued.Overdue < Patience, true)
	f.makeDue()
	equal(f, "that a due event is overdue", f.overview("shop").Scheduled.Overdue > time.Hour, true)
}
