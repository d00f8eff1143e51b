// Package support has the reads that answer an operator's questions: searches of
// events, lists of tenants and users, and a user's export. Each runs on the read
// pool, in snapshots that read a bounded number of rows.
package support

import (
	"context"
	"embed"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/inbox/internal/ledger"
	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
	"github.com/belfry-gateway/belfry/internal/identity"
)

// SQL has the package's statements.
//
//go:embed sql/*.sql
var SQL embed.FS

// Store implements inbox.Finder and inbox.Exporter.
type Store struct {
	Ledger   *ledger.Store
	Contacts inbox.Contacts
}

// unlessErased runs work on a snapshot in which the tenant is not being erased.
func (s Store) unlessErased(ctx context.Context, operation string, tenant identity.Tenant, work func(sqldb.Snapshot) error) error {
	return s.Ledger.DB.Browse(ctx, operation, func(tx sqldb.Snapshot) error {
		erased, err := sqldb.Column[string](tx, "erasures_among", []string{tenant.Key()})
		if err != nil || len(erased) > 0 {
			return err
		}
		return work(tx)
	})
}
