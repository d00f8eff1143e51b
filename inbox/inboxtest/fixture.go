package inboxtest

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/identity"
)

// fixture is a store under test. Its helpers end the test on an error.
type fixture struct {
	testing.TB
	ctx   context.Context
	db    Database
	store inbox.Store

	mu       sync.Mutex
	commits  []inbox.Commit
	erasures []inbox.Erasure
	// onCommit, if set, runs in the writer after each commit.
	onCommit atomic.Pointer[func()]
	// onErase does the same after each erasure.
	onErase atomic.Pointer[func()]
}

func newFixture(t testing.TB, db Database) *fixture {
	f := &fixture{TB: t, ctx: t.Context(), db: db}
	f.store = f.open()
	return f
}

func (f *fixture) open() inbox.Store {
	store, err := f.db.Open(Hooks{OnCommit: f.noteCommit, OnErase: f.noteErasure})
	f.must(err)
	f.Cleanup(func() { f.must(store.Close()) })
	return store
}

// replica returns a second store if the database allows one, else the first.
func (f *fixture) replica() inbox.Store {
	if f.db.Shared {
		return f.open()
	}
	return f.store
}

func (f *fixture) reopen() {
	f.must(f.store.Close())
	f.store = f.open()
}

func (f *fixture) noteCommit(commit inbox.Commit) {
	f.mu.Lock()
	f.commits = append(f.commits, commit)
	f.mu.Unlock()
	if hook := f.onCommit.Load(); hook != nil {
		(*hook)()
	}
}

func (f *fixture) noteErasure(erasure inbox.Erasure) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.erasures = append(f.erasures, erasure)
	if hook := f.onErase.Load(); hook != nil {
		(*hook)()
	}
}

// takeCommits returns the commits since the last call.
func (f *fixture) takeCommits() []inbox.Commit {
	f.mu.Lock()
	defer f.mu.Unlock()
	commits := f.commits
	f.commits = nil
	return commits
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func equal[T any](f *fixture, what string, got, want T) {
	f.Helper()
	if !reflect.DeepEqual(got, want) {
		f.Fatalf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

// Event returns a plain event of tenant acme of app shop.
func Event(id string, users ...string) *inbox.Event {
	sum := sha256.Sum256(fmt.Append(nil, id, users))
	return &inbox.Event{
		Content: inbox.Content{Type: "test", Title: "title of " + id, SchemaVersion: 1},
		Tenant:  acme, ID: id, Users: slices.Sorted(slices.Values(users)), Fingerprint: inbox.Fingerprint(sum[:16]),
	}
}

func with(event *inbox.Event, change func(*inbox.Event)) *inbox.Event {
	change(event)
	return event
}

func numbered(prefix string, count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprintf("%s%05d", prefix, i+1)
	}
	return names
}

// appendInTurn appends as a publisher does: again, if it met a lock.
func appendInTurn(ctx context.Context, store inbox.Appender, events ...*inbox.Event) ([]inbox.Outcome, error) {
	for {
		outcomes, err := store.Append(ctx, events)
		if !errors.Is(err, inbox.ErrBusy) {
			return outcomes, err
		}
	}
}

func (f *fixture) publish(events ...*inbox.Event) []inbox.Outcome {
	f.Helper()
	outcomes, err := appendInTurn(f.ctx, f.store, events...)
	f.must(err)
	return outcomes
}

// fill gives a user count items, with the event ids that numbered makes.
func (f *fixture) fill(user, prefix string, count int) {
	f.Helper()
	for ids := range slices.Chunk(numbered(prefix, count), 500) {
		var events []*inbox.Event
		for _, id := range ids {
			events = append(events, Event(id, user))
		}
		f.publish(events...)
	}
}

func (f *fixture) list(id identity.Inbox, query inbox.Query) inbox.Listing {
	f.Helper()
	listing, err := f.store.List(f.ctx, id, query)
	f.must(err)
	return listing
}

// held returns the event ids of all of an inbox's items, newest first.
func (f *fixture) held(id identity.Inbox) []string {
	f.Helper()
	return eventIDs(f.list(id, inbox.Query{Status: inbox.ListAll}).Items)
}

func eventIDs(items []*inbox.Item) []string {
	var ids []string
	for _, item := range items {
		ids = append(ids, item.EventID)
	}
	return ids
}

func (f *fixture) head(id identity.Inbox) inbox.Head {
	f.Helper()
	heads, err := f.store.Heads(f.ctx, []identity.Inbox{id})
	f.must(err)
	return heads[0]
}

func (f *fixture) categories(id identity.Inbox) map[string]inbox.Counts {
	f.Helper()
	tally, err := f.store.Count(f.ctx, id, true)
	f.must(err)
	return tally.Categories
}

func (f *fixture) replay(request inbox.ReplayRequest) inbox.Page {
	f.Helper()
	pages, err := f.store.Replay(f.ctx, []inbox.ReplayRequest{request})
	f.must(err)
	return pages[0]
}

func after(id identity.Inbox, position inbox.Position) inbox.ReplayRequest {
	return inbox.ReplayRequest{Inbox: id, From: inbox.FromPosition, After: position, MaxEntries: 10_000, MaxBytes: 1 << 30}
}

func fromFloor(id identity.Inbox) inbox.ReplayRequest {
	return inbox.ReplayRequest{Inbox: id, From: inbox.FromFloor, MaxEntries: 10_000, MaxBytes: 1 << 30}
}
