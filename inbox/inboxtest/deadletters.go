package inboxtest

import (
	"context"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/identity"
)

var letterTests = []test{
	{"dead letters are kept once, and per app", deadLetters},
	{"a replayed letter goes with its event's retraction", retractedLetters},
	{"an erasure finds a letter of any shape that names its user or tenant", foreignLetters},
	{"a search of dead letters outlasts its caller, and then forgets the name", abandonedSearch},
}

func letter(key, tenant string, users ...string) inbox.DeadLetter {
	return inbox.DeadLetter{
		App: "shop", Source: "stream:orders", Key: key, Tenant: tenant, Users: users, Payload: []byte("{bad\x00\xff " + key),
		EventID: "id-" + key, Reason: "malformed_json", Message: "at \x00\xff", Attempts: 3, TraceID: "abc",
		Envelope: inbox.Envelope{Key: "\xff", Subject: "s", Headers: map[string]string{"h": "\x00\xff"}, Tombstone: true},
	}
}

func (f *fixture) letters(query inbox.DeadLetterQuery) ([]inbox.DeadLetter, bool) {
	f.Helper()
	letters, more, err := f.store.ListDeadLetters(f.ctx, query)
	f.must(err)
	return letters, more
}

func deadLetters(f *fixture) {
	foreign, large, empty := letter("a", "acme"), letter("large", "other"), letter("empty", "not\x00a name")
	foreign.App, large.Payload, empty.Payload = "blog", make([]byte, 4<<20), nil
	given := []inbox.DeadLetter{letter("a", "acme", "alice", "alice"), foreign, letter("b", ""), letter("a", "again"), letter("c", "acme")}
	f.must(f.store.AddDeadLetters(f.ctx, given))
	f.must(f.store.AddDeadLetters(f.ctx, append(given, large, empty)))

	all, more := f.letters(inbox.DeadLetterQuery{App: "shop", Limit: 9})
	equal(f, "letters in a page that a large one ends", len(all), 4)
	equal(f, "more", more, true)
	want := letter("a", "acme")
	want.ID, want.FailedAt, want.Key = all[0].ID, all[0].FailedAt, ""
	equal(f, "the first letter", all[0], want)
	last, more := f.letters(inbox.DeadLetterQuery{App: "shop", After: all[3].ID, Limit: 1})
	equal(f, "the last page", []any{last[0].EventID, last[0].Tenant, len(last[0].Payload), more}, []any{"id-empty", "", 0, false})
	page, more := f.letters(inbox.DeadLetterQuery{App: "shop", Tenant: "acme", Limit: 1})
	equal(f, "a tenant's first page", []any{page, more}, []any{all[:1], true})
	page, more = f.letters(inbox.DeadLetterQuery{App: "shop", Tenant: "acme", After: want.ID, Limit: 1})
	equal(f, "its second", []any{page, more}, []any{all[2:3], false})
	for query, count := range map[inbox.DeadLetterQuery]int{
		{App: "shop", ID: want.ID}: 1, {App: "blog", ID: want.ID}: 0, {App: "shop", Tenant: "other", ID: want.ID}: 0,
	} {
		page, _ = f.letters(query)
		equal(f, "letters by id", len(page), count)
	}

	_, err := f.store.DeadLetter(f.ctx, "blog", want.ID)
	f.fails(err, inbox.ErrDeadLetterNotFound)
	f.fails(f.store.MarkReplayed(f.ctx, "blog", want.ID, nil), inbox.ErrDeadLetterNotFound)
	f.fails(f.store.DeleteDeadLetter(f.ctx, "blog", want.ID), inbox.ErrDeadLetterNotFound)
	f.must(f.store.MarkReplayed(f.ctx, "shop", want.ID, nil))
	got, err := f.store.DeadLetter(f.ctx, "shop", want.ID)
	f.must(err)
	equal(f, "replayed", got.ReplayedAt.IsZero(), false)
	page, _ = f.letters(inbox.DeadLetterQuery{App: "shop", Tenant: "acme"})
	equal(f, "outstanding letters", page, all[2:3])
	page, _ = f.letters(inbox.DeadLetterQuery{App: "shop", ID: want.ID})
	equal(f, "the replayed letter by its id", page, []inbox.DeadLetter{got})
	f.must(f.store.DeleteDeadLetter(f.ctx, "shop", all[1].ID))
	f.fails(f.store.DeleteDeadLetter(f.ctx, "shop", all[1].ID), inbox.ErrDeadLetterNotFound)
	counts, err := f.store.CountDeadLetters(f.ctx)
	f.must(err)
	equal(f, "counts", counts, map[string]int64{"shop": 3, "blog": 1})
}

func retractedLetters(f *fixture) {
	f.must(f.store.AddDeadLetters(f.ctx, []inbox.DeadLetter{letter("secret-before", "acme"), letter("secret-after", "acme"), letter("kept", "acme")}))
	letters, _ := f.letters(inbox.DeadLetterQuery{App: "shop"})
	corrected := Event("corrected", "alice")
	f.publish(corrected)
	f.must(f.store.MarkReplayed(f.ctx, "shop", letters[0].ID, corrected))
	f.must(f.store.Retract(f.ctx, acme, corrected.ID))
	f.must(f.store.MarkReplayed(f.ctx, "shop", letters[1].ID, corrected))
	equal(f, "the letters' content", f.tablesWith("secret"), nil)
	equal(f, "letters", f.rows("belfry_dead_letters"), 1)
}

func foreignLetters(f *fixture) {
	const aliceInside = `{"assignee": "alice"}`
	given := []inbox.DeadLetter{
		{Key: "a page's worth", Payload: make([]byte, 4<<20)},
		{Key: "payload", Payload: []byte(aliceInside)},
		{Key: "default tenant", Tenant: identity.DefaultTenant, Payload: []byte(aliceInside)},
		{Key: "her tenant", Tenant: "acme", Payload: []byte(aliceInside)},
		{Key: "key", Envelope: inbox.Envelope{Key: "alice"}},
		{Key: "subject", Envelope: inbox.Envelope{Subject: "notify.alice"}},
		{Key: "header", Envelope: inbox.Envelope{Headers: map[string]string{"ce_subject": "alice"}}},
		{Key: "other tenant", Tenant: "other", Payload: []byte(aliceInside)},
		{Key: "exact", Tenant: identity.DefaultTenant, Users: []string{"alice"}, Exact: true, Payload: []byte(aliceInside)},
		{Key: "other user", Payload: []byte(`{"org": "acme", "assignee": "malice"}`)},
	}
	for i := range given {
		given[i].App, given[i].EventID = "shop", given[i].Key
	}
	f.must(f.store.AddDeadLetters(f.ctx, append(given, inbox.DeadLetter{App: "blog", Key: "k", Payload: []byte(aliceInside)})))
	left := func() (keys []string) {
		for query, more := (inbox.DeadLetterQuery{App: "shop"}), true; more; {
			var page []inbox.DeadLetter
			page, more = f.letters(query)
			for _, letter := range page {
				keys, query.After = append(keys, letter.EventID), letter.ID
			}
		}
		return keys
	}
	f.eraseUser(alice)
	equal(f, "after the user", left(), []string{"a page's worth", "other tenant", "exact", "other user"})
	f.eraseTenant(acme)
	equal(f, "after the tenant", left(), []string{"a page's worth", "other tenant", "exact"})
	f.eraseTenant(identity.Tenant{App: "shop", Name: identity.DefaultTenant})
	equal(f, "after the default tenant", left(), []string{"other tenant"})
	equal(f, "letters, with the other app's", f.rows("belfry_dead_letters"), 2)
}

func abandonedSearch(f *fixture) {
	var given []inbox.DeadLetter
	for _, key := range []string{"a", "b", "c"} {
		// Each is a page of its own.
		given = append(given, inbox.DeadLetter{App: "shop", Key: key, Payload: append(make([]byte, 4<<20), "alice"...)})
	}
	f.must(f.store.AddDeadLetters(f.ctx, append(given, inbox.DeadLetter{App: "shop", Key: "kept", Payload: []byte("bob")})))

	// The hook runs right after the erasure's first transaction.
	leaving, leave := context.WithCancel(f.ctx)
	f.onErase.Store(new(func() { leave() }))
	if done, _ := f.store.EraseUser(leaving, alice); done {
		f.Fatal("the erasure was done without its caller")
	}
	equal(f, "letters after the first page", f.rows("belfry_dead_letters"), 3)
	f.startTwo(inbox.Background{})
	f.eventually("the search", func() bool { return f.rows("belfry_tasks WHERE length(detail) > 0") == 0 })
	equal(f, "letters", f.rows("belfry_dead_letters"), 1)
	equal(f, "the user's name", f.tablesWith("alice"), nil)

	f.must(f.store.AddDeadLetters(f.ctx, []inbox.DeadLetter{{App: "shop", Key: "later", Payload: []byte("alice")}}))
	f.eraseUser(alice)
	equal(f, "letters after another erasure", f.rows("belfry_dead_letters"), 1)
	_, err := f.db.SQL.Exec("UPDATE belfry_tasks SET due_at = 0")
	f.must(err)
	f.eventually("the end of the search's place", func() bool { return f.rows("belfry_tasks") == 0 })
}
