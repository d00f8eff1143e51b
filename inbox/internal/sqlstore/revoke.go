package sqlstore

import (
	"context"

	"github.com/belfry-gateway/belfry/internal/identity"
)

// Revoke implements inbox.Revoker. The row outlasts an erasure, so it holds a
// digest in place of the name.
func (s *Store) Revoke(ctx context.Context, id identity.Inbox, unixSecond int64) error {
	return s.exec(ctx, "revoke", digest(id.Key()), unixSecond)
}

// RevokedAt implements inbox.Revoker.
func (s *Store) RevokedAt(ctx context.Context, id identity.Inbox) (unixSecond int64, err error) {
	err = s.read(ctx, "revoked_at", func(reader Reader) error {
		return reader.Query("revoked_at", scanInto(&unixSecond), digest(id.Key()))
	})
	return unixSecond, err
}
