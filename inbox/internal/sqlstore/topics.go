package sqlstore

import (
	"context"
	"slices"

	"github.com/belfry-gateway/belfry/inbox"
)

// memberBatch bounds the heads that one transaction keeps from publishers.
const memberBatch = 500

func topicName(topic inbox.Topic) string { return nameIn(topic.Tenant, topic.Name) }

// ChangeMembers implements inbox.Topics.
func (s *Store) ChangeMembers(ctx context.Context, topic inbox.Topic, add, remove []string) error {
	for names := range slices.Chunk(sortedSet(namesIn(topic.Tenant, add)), memberBatch) {
		// The locks keep an erasure from leaving a member without an inbox.
		err := s.change(ctx, "add_members", func(book *ledger) error {
			err := book.lockOrCreate(names)
			book.tx.Exec("add_members", topicName(topic), names)
			return err
		})
		if err != nil {
			return err
		}
	}
	for names := range slices.Chunk(sortedSet(namesIn(topic.Tenant, remove)), memberBatch) {
		if err := s.exec(ctx, "remove_members", topicName(topic), names); err != nil {
			return err
		}
	}
	return nil
}

// Members implements inbox.Topics.
func (s *Store) Members(ctx context.Context, topic inbox.Topic, after string, limit int) (users []string, more bool, err error) {
	if !isText(after) {
		return nil, false, nil
	}
	users, err = s.members(ctx, "members", topicName(topic), nameIn(topic.Tenant, after), int64(limit)+1)
	return users[:min(limit, len(users))], len(users) > limit, err
}

// MembersAmong implements inbox.Topics.
func (s *Store) MembersAmong(ctx context.Context, topic inbox.Topic, users []string) ([]string, error) {
	return s.members(ctx, "members_among", topicName(topic), sortedSet(namesIn(topic.Tenant, users)))
}

func (s *Store) members(ctx context.Context, statement string, args ...any) (users []string, err error) {
	err = s.read(ctx, statement, func(reader Reader) (err error) {
		users, err = column[string](reader, statement, args...)
		return err
	})
	for i, name := range users {
		_, users[i] = splitName(name)
	}
	return users, err
}
