package letters

import (
	"context"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/inbox/internal/ledger"
	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
	"github.com/belfry-gateway/belfry/internal/identity"
)

// Naming calls each with the letters that the erasure of a user would delete. One
// that may be about somebody else too comes without anything of its message.
func Naming(ctx context.Context, db *sqldb.Client, id identity.Inbox, each func(*inbox.DeadLetter) error) error {
	user := ledger.Digest(id.Key())
	listed := walk{db: db, statement: "letters_listing_user", user: user}
	err := listed.through(ctx, func(letter *inbox.DeadLetter, alone bool) error {
		if !alone {
			letter = outline(letter)
		}
		return each(letter)
	})
	if err != nil {
		return err
	}
	search, name := Search{App: id.App, Tenant: id.Tenant, User: id.User}, newMention(id.User)
	inexact := walk{db: db, statement: "letters_to_search", user: user, more: []any{id.App}, onlyFlagged: true}
	return inexact.through(ctx, func(letter *inbox.DeadLetter, _ bool) error {
		if !search.finds(name, letter) {
			return nil
		}
		return each(outline(letter))
	})
}

func outline(letter *inbox.DeadLetter) *inbox.DeadLetter {
	return &inbox.DeadLetter{
		ID: letter.ID, App: letter.App, Source: letter.Source, Reason: letter.Reason, FailedAt: letter.FailedAt, ReplayedAt: letter.ReplayedAt,
	}
}

// walk pages through a statement that gives each letter's id, size and a flag.
type walk struct {
	db          *sqldb.Client
	statement   string
	user        []byte
	more        []any
	onlyFlagged bool
}

func (w walk) through(ctx context.Context, each func(letter *inbox.DeadLetter, flagged bool) error) error {
	for after := int64(0); ; {
		var page walkPage
		err := w.db.Browse(ctx, "export", func(tx sqldb.Snapshot) (err error) {
			page, err = w.read(tx, after)
			return err
		})
		for i := 0; i < len(page.letters) && err == nil; i++ {
			err = each(&page.letters[i], page.flagged[page.letters[i].ID])
		}
		if after = page.last; err != nil || after == 0 {
			return err
		}
	}
}

type walkPage struct {
	letters []inbox.DeadLetter
	flagged map[int64]bool
	// last is 0 if the statement found nothing.
	last int64
}

func (w walk) read(reader sqldb.Reader, after int64) (walkPage, error) {
	page := walkPage{flagged: map[int64]bool{}}
	var ids []int64
	bytes := 0
	err := reader.Query(w.statement, func(row sqldb.Row) error {
		var id int64
		var size int
		var flagged bool
		if err := row.Scan(&id, &size, &flagged); err != nil || bytes >= ledger.PageBytes {
			return err
		}
		if page.last, page.flagged[id] = id, flagged; flagged || !w.onlyFlagged {
			ids, bytes = append(ids, id), bytes+size
		}
		return nil
	}, append([]any{w.user, after, int64(defaultPage)}, w.more...)...)
	if err == nil {
		page.letters, err = readLetters(reader, ids)
	}
	return page, err
}
