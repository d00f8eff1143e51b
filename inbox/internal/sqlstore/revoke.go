package sqlstore

import (
	"context"

	"github.com/belfry-gateway/belfry/internal/identity"
)

// Revoke implements inbox.Revoker. The row outlasts an erasure, so it holds a
// digest in place of the name.
func (s *Store) Revoke(ctx context.Context, id identity.Inbox, unixSecond int64) (outboxID int64, err error) {
	err = s.write(ctx, "revoke", func(tx Tx) (err error) {
		tx.Exec("revoke", digest(id.Key()), unixSecond)
		outboxID, err = addSweepRow(tx)
		return err
	})
	return outboxID, err
}

// RevokedAt implements inbox.Revoker.
func (s *Store) RevokedAt(ctx context.Context, id identity.Inbox) (unixSecond int64, err error) {
	err = s.read(ctx, "revoked_at", func(reader Reader) error {
		return reader.Query("revoked_at", scanInto(&unixSecond), digest(id.Key()))
	})
	return unixSecond, err
}
