// Package inboxtest is the behaviour suite that every store passes.
package inboxtest

import (
	"database/sql"
	"slices"
	"testing"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/identity"
)

// Patience is how long a test waits for what should happen soon.
const Patience = time.Minute

// Hooks are the callbacks that a store is opened with.
type Hooks struct {
	OnCommit inbox.CommitHook
	OnErase  inbox.EraseHook
}

// Database is a new, empty database.
type Database struct {
	Open func(Hooks) (inbox.Store, error)
	// Shared says that several stores may have it open at once.
	Shared bool
	// SQL looks at it from outside.
	SQL *sql.DB
	// ListTables is a query for the names of its tables.
	ListTables string
	// Backup copies it while no store has it open.
	Backup func() Database
}

// Run runs the suite, each test on a database of its own.
func Run(t *testing.T, create func(testing.TB) Database) {
	run(t, create, appendTests, readTests, outboxTests, stateTests, editTests, retentionTests, eraseTests,
		letterTests, boundTests, turnTests, broadcastTests, escalationTests, stepTests, digestTests,
		displayTests, groupTests, responseTests, snoozeTests, preferenceTests, contactTests, historyTests, searchTests, transferTests, linkTests,
		statsTests, modelTests)
}

// RunShort runs the few tests that between them use most of a store, for trying
// another way of connecting to a database that has passed Run.
func RunShort(t *testing.T, create func(testing.TB) Database) {
	run(t, create, outboxTests, escalationTests[:1], modelTests)
}

func run(t *testing.T, create func(testing.TB) Database, groups ...[]test) {
	for _, test := range slices.Concat(groups...) {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			test.run(newFixture(t, create(t)))
		})
	}
}

type test struct {
	name string
	run  func(*fixture)
}

var (
	acme  = identity.Tenant{App: "shop", Name: "acme"}
	alice = acme.Inbox("alice")
	bob   = acme.Inbox("bob")
)
