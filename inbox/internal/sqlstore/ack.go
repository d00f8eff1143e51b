package sqlstore

import (
	"context"
	"maps"
	"slices"

	"github.com/belfry-gateway/belfry/inbox"
)

// ackBatch bounds the heads that one transaction keeps from publishers.
const ackBatch = 200

// Ack implements inbox.Acker.
func (s *Store) Ack(ctx context.Context, acks []inbox.Ack) error {
	for batch := range slices.Chunk(acks, ackBatch) {
		rows, err := s.newAcks(ctx, batch)
		if err == nil && len(rows) > 0 {
			err = s.exec(ctx, "save_acks", rows.args()...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// newAcks returns each inbox's id with its highest valid ack, in the order of
// locking. It leaves out the inboxes that were that far already.
func (s *Store) newAcks(ctx context.Context, acks []inbox.Ack) (arrays, error) {
	type checked struct {
		name       string
		inbox, seq int64
	}
	var given, valid arrays
	for _, ack := range acks {
		given.add(ack.Inbox.Key(), ack.Position.Seq, ack.Position.Tag)
	}
	highest := map[string]checked{}
	err := s.read(ctx, "check_acks", func(reader Reader) error {
		rows, err := collect(reader, "new_acks", func(c *checked) []any { return []any{&c.name, &c.inbox, &c.seq} }, given.args()...)
		for _, row := range rows {
			if row.seq > highest[row.name].seq {
				highest[row.name] = row
			}
		}
		return err
	})
	for _, name := range slices.Sorted(maps.Keys(highest)) {
		valid.add(highest[name].inbox, highest[name].seq)
	}
	return valid, err
}
