package contacts

import (
	"context"
	"encoding/binary"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/inbox/internal/ledger"
	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
	"github.com/belfry-gateway/belfry/internal/identity"
)

// QueueSubscriptions is QueueProfiles for subscriptions. Each inbox's newest is first.
func QueueSubscriptions(tx sqldb.Snapshot, inboxes []int64) map[int64][]inbox.Subscription {
	subscriptions := map[int64][]inbox.Subscription{}
	tx.Queue("subscriptions", func(row sqldb.Row) error {
		var (
			head, subscribedAt        int64
			endpoint, publicKey, auth []byte
		)
		err := row.Scan(&head, &subscribedAt, &endpoint, &publicKey, &auth)
		subscription := inbox.Subscription{Endpoint: string(endpoint), SubscribedAt: ledger.Instant(subscribedAt)}
		copy(subscription.PublicKey[:], publicKey)
		copy(subscription.Auth[:], auth)
		subscriptions[head] = append(subscriptions[head], subscription)
		return err
	}, sqldb.SortedSet(inboxes))
	return subscriptions
}

// Subscribe implements inbox.Contacts. It locks the endpoint before the head, so
// that of two users who subscribe at once, the second sees the first's row.
func (s Store) Subscribe(ctx context.Context, id identity.Inbox, subscription inbox.Subscription) error {
	digest, owner := endpointDigest(id.App, subscription.Endpoint), ledger.Digest(id.User)
	return s.DB.Write(ctx, "subscribe", func(tx sqldb.Tx) error {
		tx.Exec("lock_endpoint", int64(binary.BigEndian.Uint64(digest)))
		head, err := lockOrCreate(tx, id)
		if err != nil {
			return err
		}
		tx.Exec("release_endpoint", digest, owner)
		tx.Exec("save_subscription", head, tx.Now(), digest, owner,
			[]byte(subscription.Endpoint), subscription.PublicKey[:], subscription.Auth[:])
		tx.Exec("trim_subscriptions", head, digest, int64(inbox.MaxSubscriptions-1))
		return nil
	})
}

// Unsubscribe implements inbox.Contacts.
func (s Store) Unsubscribe(ctx context.Context, id identity.Inbox, endpoint string) error {
	return s.DB.Exec(ctx, "delete_subscription", id.Key(), endpointDigest(id.App, endpoint))
}

// QueueForget takes endpoints that have ended from all of an app's inboxes. It locks no head.
func QueueForget(tx sqldb.Tx, app string, endpoints []string) {
	var digests [][]byte
	for _, endpoint := range sqldb.SortedSet(endpoints) {
		digests = append(digests, endpointDigest(app, endpoint))
	}
	tx.Exec("forget_endpoints", digests)
}

// An app's name has no colon.
func endpointDigest(app, endpoint string) []byte { return ledger.Digest(app + ":" + endpoint) }
