// Package contacts keeps the ways to reach a user: push subscriptions and a profile.
//
// Their rows belong to an inbox, and are written under the lock of its head. A
// trigger deletes them with the head, so erasure needs to know nothing of them.
package contacts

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

// Store implements inbox.Contacts.
type Store struct{ DB *sqldb.Client }

// Contact implements inbox.Contacts.
func (s Store) Contact(ctx context.Context, id identity.Inbox) (contact inbox.Contact, err error) {
	err = s.DB.Snapshot(ctx, "contact", func(tx sqldb.Snapshot) error {
		heads, err := sqldb.Column[int64](tx, "inbox_for_contacts", id.Key())
		if contact = (inbox.Contact{}); err != nil || len(heads) == 0 {
			return err
		}
		profiles, subscriptions := QueueProfiles(tx, heads), QueueSubscriptions(tx, heads)
		err = tx.Flush()
		contact = inbox.Contact{Profile: profiles[heads[0]], Subscriptions: subscriptions[heads[0]]}
		return err
	})
	return contact, err
}

// QueueProfiles reads the profiles of inboxes, by the ids of their heads. The
// map is filled with the transaction's next round trip.
func QueueProfiles(tx sqldb.Snapshot, inboxes []int64) map[int64]inbox.Profile {
	profiles := map[int64]inbox.Profile{}
	tx.Queue("profiles", func(row sqldb.Row) error {
		var (
			head        int64
			email, name []byte
		)
		err := row.Scan(&head, &email, &name)
		profiles[head] = inbox.Profile{Email: string(email), Name: string(name)}
		return err
	}, sqldb.SortedSet(inboxes))
	return profiles
}

// SetProfile implements inbox.Contacts.
func (s Store) SetProfile(ctx context.Context, id identity.Inbox, profile inbox.Profile) error {
	if profile == (inbox.Profile{}) {
		return s.DB.Exec(ctx, "delete_profile", id.Key())
	}
	return s.DB.Write(ctx, "set_profile", func(tx sqldb.Tx) error {
		head, err := lockOrCreate(tx, id)
		if err == nil {
			tx.Exec("save_profile", head, ledger.Blob(profile.Email), ledger.Blob(profile.Name))
		}
		return err
	})
}

// lockOrCreate returns the id of an inbox's head, which no erasure can delete before the commit.
func lockOrCreate(tx sqldb.Tx, id identity.Inbox) (head int64, err error) {
	tx.Exec("lock_or_create_heads", []string{id.Key()}, tx.Now())
	err = tx.Query("inbox_for_contacts", sqldb.IntoValues(&head), id.Key())
	return head, err
}
