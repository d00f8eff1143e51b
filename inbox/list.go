package inbox

import (
	"context"

	"github.com/belfry-gateway/belfry/internal/identity"
)

// StatusFilter picks items by their state.
type StatusFilter string

// The filters. Only ListArchived, ListSnoozed and ListAll show archived items.
const (
	ListCurrent  StatusFilter = ""
	ListUnread   StatusFilter = "unread"
	ListRead     StatusFilter = "read"
	ListArchived StatusFilter = "archived"
	ListSnoozed  StatusFilter = "snoozed"
	ListAll      StatusFilter = "all"
)

// Query asks for one page of items. A zero field filters nothing.
type Query struct {
	Limit int
	// Before keeps the items with a lower number.
	Before   int64
	Status   StatusFilter
	Category string
	// Categories keeps the items in any of them, or in Category. Each costs a pass over the inbox.
	Categories []string
	Type       string
	Seqs       []int64
	// Peek creates no inbox. One that does not exist has the zero Position.
	Peek bool
	// Reserve, unless nil, is told the Content.Size of the whole page before its
	// large items are read, perhaps more than once. It must not block. Its error
	// ends the call.
	Reserve func(bytes int) error
}

// Listing is a page of items, newest first, and the head, from one snapshot.
type Listing struct {
	Head  Head
	Items []*Item
	// More says that older items match too.
	More bool
}

// Tally is an inbox's badges, from one snapshot.
type Tally struct {
	Head Head
	// Categories has the categories with an unread item that is not archived.
	// Items without a category are left out.
	Categories map[string]Counts
}

// Lister reads an inbox as it is now.
type Lister interface {
	// List creates the inbox if it does not exist, unless the query peeks.
	List(ctx context.Context, id identity.Inbox, query Query) (Listing, error)

	// Count fills in Categories only if byCategory is set.
	Count(ctx context.Context, id identity.Inbox, byCategory bool) (Tally, error)
}
