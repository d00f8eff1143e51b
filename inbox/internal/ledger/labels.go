package ledger

import (
	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
)

// Labels are what decides whether an event's item is sent to its user.
type Labels struct {
	// Current is false once the event has been retracted or has expired.
	Current         bool
	Category, Topic string
	KeyDigest       []byte
}

// ReadLabels adds those of events to a map.
func ReadLabels(tx sqldb.Snapshot, events []int64, into map[int64]Labels) error {
	return tx.Query("labels", func(row sqldb.Row) error {
		var (
			event                 int64
			current               bool
			category, key, packed []byte
		)
		err := row.Scan(&event, &current, &category, &key, &packed)
		into[event] = Labels{current, string(category), unpackExtras(packed).topic, Digest(string(key))}
		return err
	}, sqldb.SortedSet(events), tx.Now())
}
