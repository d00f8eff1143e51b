package letters

import (
	"context"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
	"github.com/belfry-gateway/belfry/internal/identity"
)

// EraseMentionsOfUser deletes the letters whose users are not known exactly, that
// may be the tenant's, and that have the user's name anywhere in them.
func EraseMentionsOfUser(ctx context.Context, db *sqldb.Client, id identity.Inbox) error {
	user := newMention(id.User)
	return eraseInexact(ctx, db, id.App, func(letter *inbox.DeadLetter) bool {
		return (letter.Tenant == id.Tenant || mayBeAnyTenants(letter)) && user.inLetter(letter)
	})
}

// EraseMentionsOfTenant deletes the letters that state no tenant and have this
// one's name anywhere in them. The default tenant needs no naming.
func EraseMentionsOfTenant(ctx context.Context, db *sqldb.Client, tenant identity.Tenant) error {
	name := newMention(tenant.Name)
	return eraseInexact(ctx, db, tenant.App, func(letter *inbox.DeadLetter) bool {
		return mayBeAnyTenants(letter) && (tenant.Name == identity.DefaultTenant || name.inLetter(letter))
	})
}

// mayBeAnyTenants allows for a message that has its tenant in a field of its own.
func mayBeAnyTenants(letter *inbox.DeadLetter) bool {
	return letter.Tenant == "" || letter.Tenant == identity.DefaultTenant
}

func (m mention) inLetter(letter *inbox.DeadLetter) bool {
	texts := []string{letter.Envelope.Key, letter.Envelope.Subject}
	for _, value := range letter.Envelope.Headers {
		texts = append(texts, value)
	}
	for _, text := range texts {
		if m.in([]byte(text)) {
			return true
		}
	}
	return m.in(letter.Payload)
}

// eraseInexact reads a page at a time, and holds no lock in between.
func eraseInexact(ctx context.Context, db *sqldb.Client, app string, goes func(*inbox.DeadLetter) bool) error {
	for after, more := int64(0), true; more; {
		var ids []int64
		var page []inbox.DeadLetter
		err := db.Read(ctx, "search_dead_letters", func(reader sqldb.Reader) (err error) {
			if ids, more, err = letterPage(reader, "inexact_letters", app, after, defaultPage); err == nil && len(ids) > 0 {
				page, err = readLetters(reader, ids)
			}
			return err
		})
		if err != nil || len(ids) == 0 {
			return err
		}
		after, ids = ids[len(ids)-1], nil
		for i := range page {
			if goes(&page[i]) {
				ids = append(ids, page[i].ID)
			}
		}
		if len(ids) == 0 {
			continue
		}
		err = db.Write(ctx, "delete_dead_letter", func(tx sqldb.Tx) error {
			Delete(tx, ids)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
