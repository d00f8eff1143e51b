package inboxtest

import (
	"slices"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/identity"
)

var retentionTests = []test{
	{"retention by count raises the floor", retentionByCount},
	{"retention by age empties the tables", retentionByAge},
	{"a cursor from after a restored backup is lost", restoredBackup},
}

var eraseTests = []test{
	{"erasing a user leaves nothing of them", eraseUser},
	{"erasing a user keeps an id that another user has had", eraseOneOfTwo},
	{"erasing a tenant leaves nothing of it, though its caller leaves", eraseTenant},
	{"a repeated erasure covers what was stored since the first began", eraseTenantAgain},
}

func retentionByCount(f *fixture) {
	f.startTwo(inbox.Background{MaxItems: 5, MaxAge: time.Hour})
	f.publish(with(Event("first", "alice"), secret), Event("shared", "alice", "bob"))
	early := f.replay(fromFloor(alice)).Entries[0].Position
	f.fill("alice", "e", 40)
	f.eventually("pruning", func() bool { return len(f.held(alice)) == 5 && f.rows("belfry_debris") == 0 })

	page := f.replay(fromFloor(alice))
	equal(f, "floor", page.Head.Floor.Seq, 37)
	equal(f, "counts", page.Head.Counts, inbox.Counts{Unread: 5, Unseen: 5})
	equal(f, "entries", page.Entries[5:],
		[]inbox.Entry{{Position: page.Reached, Kind: inbox.EntryState, Action: inbox.ActionDelete, Selection: upTo(37)}})
	equal(f, "from the floor's cursor", f.replay(after(alice, page.Head.Floor)), page)
	equal(f, "from below the floor", f.replay(after(alice, early)).Loss, inbox.LossPruned)
	equal(f, "content that nobody holds", f.tablesWith("secret"), nil)
	equal(f, "content that bob holds", f.list(bob, inbox.Query{}).Items[0].Title, "title of shared")
	equal(f, "a repeat", f.publish(Event("first", "alice"))[0], replayed(stored(1)))

	f.publish(keyed("last", "key", "alice"))
	f.eventually("pruning again", func() bool { return f.head(alice).Floor.Seq == 38 })
}

func retentionByAge(f *fixture) {
	f.publish(scheduled(Event("later", "alice"), time.Hour))
	f.publish(with(Event("a", "alice", "bob"), secret))
	f.fill("alice", "e", 120)
	f.act(alice, inbox.ActionRead, ids(2))
	f.must(f.store.Retract(f.ctx, acme, "unknown"))
	f.must(f.store.AddDeadLetters(f.ctx, []inbox.DeadLetter{letter("a", "acme", "alice")}))
	f.startTwo(inbox.Background{MaxAge: tick})
	f.eventually("pruning", func() bool {
		return f.rows("belfry_entries")+f.rows("belfry_dead_letters") == 0 && f.rows("belfry_events") == 1
	})
	for _, table := range []string{"belfry_keys", "belfry_categories", "belfry_dead_letter_users", "belfry_heads WHERE oldest > 0"} {
		equal(f, table, f.rows(table), 0)
	}
	head := f.head(alice)
	equal(f, "head", head, inbox.Head{Position: head.Position, Floor: head.Position})
	equal(f, "loss at the head", f.replay(after(alice, head.Position)).Loss, "")
	equal(f, "the scheduled event", f.report("later").Status, inbox.StatusScheduled)
	equal(f, "a forgotten id", f.publish(Event("a", "bob"))[0], stored(1))
}

func restoredBackup(f *fixture) {
	f.fill("alice", "old", 2)
	kept := f.head(alice).Position
	f.must(f.store.Close())
	backup := f.db.Backup()
	f.store = f.open()
	f.fill("alice", "lost", 2)
	lost := f.head(alice).Position

	f = newFixture(f.TB, backup)
	for _, id := range numbered("new", 4) {
		equal(f, "loss", f.replay(after(alice, lost)).Loss, inbox.LossRewritten)
		f.publish(Event(id, "alice"))
	}
	equal(f, "entries after the backup's own cursor", len(f.replay(after(alice, kept)).Entries), 4)
}

func (f *fixture) eraseUser(id identity.Inbox) {
	f.Helper()
	f.eventually("the erasure", func() bool {
		done, err := f.store.EraseUser(f.ctx, id)
		f.must(err)
		return done
	})
}

func (f *fixture) eraseTenant(tenant identity.Tenant) {
	f.Helper()
	f.eventually("the erasure", func() bool {
		done, err := f.store.EraseTenant(f.ctx, tenant)
		f.must(err)
		return done
	})
}

// spreadAlice puts alice, and secrets that only she holds, in every table.
func (f *fixture) spreadAlice() {
	f.publish(
		escalated(with(Event("for-alice", "alice"), secret), time.Hour, inbox.ReceiptRead),
		with(Event("replacing", "alice"), secret),
		with(Event("deleted-by-bob", "alice", "bob"), func(e *inbox.Event) { e.Body = "secret" }),
		Event("shared", "alice", "bob"),
		scheduled(with(Event("later", "alice"), secret), time.Hour),
		scheduled(Event("later-shared", "alice", "bob"), time.Hour))
	f.act(bob, inbox.ActionDelete, ids(1))
	f.fill("alice", "secret", 420)
	f.must(f.store.Retract(f.ctx, acme, "replacing"))
	f.must(f.store.ChangeMembers(f.ctx, news, []string{"alice", "bob"}, nil))
	f.revoke(alice, 1)
	f.must(f.store.AddDeadLetters(f.ctx, []inbox.DeadLetter{letter("secret", "acme", "alice"), letter("kept", "acme", "bob")}))
}

func eraseUser(f *fixture) {
	f.spreadAlice()
	old := f.replay(fromFloor(alice))
	f.eraseUser(alice)
	equal(f, "the user's name", f.tablesWith("alice"), nil)
	equal(f, "the user's content", f.tablesWith("secret"), nil)
	equal(f, "the hook", f.erasures[0], inbox.Erasure{Tenant: acme, User: "alice", OutboxID: f.erasures[0].OutboxID})
	equal(f, "entries", f.rows("belfry_entries"), int(f.head(bob).Seq))
	equal(f, "keys", f.rows("belfry_keys"), 0)
	equal(f, "bob's item", f.list(bob, inbox.Query{}).Items[0].Title, "title of shared")
	equal(f, "bob's schedule", f.report("later-shared").Status, inbox.StatusScheduled)
	equal(f, "bob's letter", f.rows("belfry_dead_letters"), 1)
	equal(f, "the retraction", f.report("replacing").Status, inbox.StatusRetracted)
	rows, _ := f.claim(inbox.OutboxClaim{Owner: "relay", Limit: 1})
	equal(f, "hints", rows[0].Hints, []inbox.Hint{{Inbox: bob, Seq: 2}})

	f.fill("alice", "new", 10)
	for _, position := range []inbox.Position{old.Start, old.Entries[0].Position, old.Reached} {
		equal(f, "loss", f.replay(after(alice, position)).Loss, inbox.LossRewritten)
	}
}

func eraseOneOfTwo(f *fixture) {
	shared := with(Event("shared", "alice", "bob"), secret)
	f.publish(shared)
	f.act(bob, inbox.ActionDelete, ids(1))
	f.eraseUser(alice)
	equal(f, "the content", f.tablesWith("secret"), nil)
	f.publish(shared)
	equal(f, "bob's items after a repeat", len(f.held(bob)), 0)

	f.eraseUser(bob)
	equal(f, "events", f.rows("belfry_events"), 0)
}

func eraseTenant(f *fixture) {
	f.spreadAlice()
	f.publish(Event("wide", numbered("u", 120)...), scheduled(toTopic(with(Event("topic"), secret)), time.Hour))
	letters, _ := f.letters(inbox.DeadLetterQuery{App: "shop"})
	f.must(f.store.MarkReplayed(f.ctx, "shop", letters[0].ID, nil))
	neighbours := []identity.Tenant{{App: "shop", Name: "acmf"}, {App: "shop", Name: "acm"}, {App: "shops", Name: "acm"}}
	for _, tenant := range neighbours {
		f.publish(with(Event("theirs", "carol"), func(e *inbox.Event) { e.Tenant = tenant }))
	}
	// This row is all that a call leaves if its process dies at once.
	_, err := f.db.SQL.Exec("INSERT INTO belfry_erasures (tenant) VALUES ('" + acme.Key() + "')")
	f.must(err)
	f.startTwo(inbox.Background{})
	f.eventually("the erasure", func() bool { return f.rows("belfry_erasures") == 0 })
	for _, text := range []string{"acme", "alice", "bob", "secret"} {
		equal(f, text, f.tablesWith(text), nil)
	}
	for table, want := range map[string]int{"entries": 3, "events": 3, "heads": 3, "plans": 0, "keys": 0, "categories": 0, "dead_letter_users": 0} {
		equal(f, table, f.rows("belfry_"+table), want)
	}
	f.mu.Lock()
	told := slices.ContainsFunc(f.erasures, func(e inbox.Erasure) bool { return e.Tenant == acme && e.User == "" })
	f.mu.Unlock()
	equal(f, "the hook was called", told, true)

	f.eraseTenant(neighbours[1])
	equal(f, "events", f.rows("belfry_events"), 2)
	equal(f, "a neighbour's items", f.held(neighbours[0].Inbox("carol")), []string{"theirs"})
}

func eraseTenantAgain(f *fixture) {
	// An erasure in its last phase has passed every event and inbox.
	_, err := f.db.SQL.Exec("INSERT INTO belfry_erasures (tenant, phase) VALUES ('" + acme.Key() + "', 3)")
	f.must(err)
	f.publish(Event("late", "alice"), scheduled(Event("later", "alice"), time.Hour))
	f.eraseTenant(acme)
	equal(f, "the tenant's name", f.tablesWith("acme"), nil)
}
