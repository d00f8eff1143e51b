package ledger

import (
	"context"
	"crypto/rand"

	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
)

const linkKeyName = "links"

// LinkKey implements inbox.Linker. Of replicas that start together, the first to write decides.
func (s *Store) LinkKey(ctx context.Context) (key []byte, err error) {
	err = s.DB.Write(ctx, "link_key", func(tx sqldb.Tx) error {
		tx.Exec("offer_secret", linkKeyName, []byte(rand.Text()))
		return tx.Query("secret", sqldb.IntoValues(&key), linkKeyName)
	})
	return key, err
}
