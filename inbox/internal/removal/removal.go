// Package removal takes rows out of the store: by retention, by erasure, and as
// the debris that other removals leave.
package removal

import (
	"embed"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/inbox/internal/ledger"
	"github.com/belfry-gateway/belfry/inbox/internal/letters"
	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
	"github.com/belfry-gateway/belfry/inbox/internal/tasks"
)

// SQL has the package's statements.
//
//go:embed sql/*.sql
var SQL embed.FS

const (
	// rowsPerInbox is about how many rows can be deleted for the cost of changing an inbox.
	rowsPerInbox = 4
	// slowIntervals is the intervals between runs of work that is in no hurry.
	slowIntervals = 5
)

// Store implements inbox.Eraser.
type Store struct {
	DB      *sqldb.Client
	Ledger  *ledger.Store
	OnErase inbox.EraseHook
}

// Kinds returns the package's background work. A maxAge of 0 keeps everything.
func (s Store) Kinds(interval, maxAge time.Duration) []tasks.Kind {
	always := func(statement string) func(int64) (string, []any) {
		return func(int64) (string, []any) { return statement, nil }
	}
	p := &pruner{Store: s, maxAge: maxAge}
	kinds := []tasks.Kind{
		{Name: "erase tenants", Every: interval, Survey: always("tenants_being_erased"), Chunk: s.continueErasures},
		letters.Searches(s.DB, interval),
		{Name: "clear debris", Every: interval, Survey: always("scopes_with_debris"), Chunk: s.clearDebris},
		{Name: "prune inboxes", Every: interval, Chunk: p.pruneInboxes},
	}
	if maxAge == 0 {
		return kinds
	}
	return append(kinds,
		tasks.Kind{Name: "prune events", Every: slowIntervals * interval, Chunk: p.pruneEvents},
		tasks.Kind{Name: "prune dead letters", Every: slowIntervals * interval, Chunk: p.pruneLetters})
}
