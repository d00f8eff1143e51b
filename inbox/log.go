package inbox

import (
	"context"
	"time"

	"github.com/belfry-gateway/belfry/internal/identity"
)

// Item is one event in one inbox.
type Item struct {
	// Content may be shared between items, and is never changed.
	*Content
	Seq       int64
	EventID   string
	CreatedAt time.Time
	Seen      bool
	Read      bool
	Archived  bool

	// Topic is the one that the item came by, if any.
	Topic string
	// Count is 0 unless the event has a GroupTitle. Above 1, Title is made from that.
	Count int64
	// Chosen is the id of the action that the user chose.
	Chosen string
	// Muted says that a preference had the item archived as it came.
	Muted bool
	// Imported says that it came from another system, and that nobody is to be alerted.
	Imported bool
	// SnoozedUntil is when an archived item is to return.
	SnoozedUntil time.Time
	// ClickedAt is the time of the first click. No entry tells of it, so clients do not get it.
	ClickedAt time.Time
}

// Action is a change to the state of items.
type Action string

// The actions.
const (
	ActionSeen      Action = "seen"
	ActionRead      Action = "read"
	ActionUnread    Action = "unread"
	ActionArchive   Action = "archive"
	ActionUnarchive Action = "unarchive"
	ActionDelete    Action = "delete"
)

// Selection picks items by their numbers, or every item up to a number.
type Selection struct {
	Seqs []int64
	// UpTo counts if Seqs is empty.
	UpTo int64
}

// EntryKind says which fields of an Entry are set.
type EntryKind uint8

// The kinds of entry.
const (
	// EntryItem adds Item, and removes the item numbered Replaces unless that is 0.
	EntryItem EntryKind = iota + 1
	// EntryEdit shows Item again: with new content, a choice, a snooze or a higher count.
	EntryEdit
	// EntryState applies Action to Selection.
	EntryState
	// EntryPreferences sets Preferences. A replay has only the latest.
	EntryPreferences
)

// Entry is one change in an inbox's log.
type Entry struct {
	Position
	Kind      EntryKind
	Item      *Item
	Replaces  int64
	Action    Action
	Selection Selection
	// Preferences is their whole JSON, compact.
	Preferences []byte
}

// Origin says where a replay starts.
type Origin uint8

// The origins.
const (
	// FromNow starts at the head, so there are no entries.
	FromNow Origin = iota
	// FromFloor starts with the oldest entry retained.
	FromFloor
	// FromPosition starts after ReplayRequest.After.
	FromPosition
)

// ReplayRequest asks for one page of one inbox's log.
type ReplayRequest struct {
	Inbox identity.Inbox
	From  Origin
	After Position
	// The page ends before the entry that would pass either bound, but always
	// moves on by at least one. Bytes are counted by Content.Size.
	MaxEntries int
	MaxBytes   int
}

// Loss says why a position is not in the log.
type Loss string

// The losses.
const (
	LossPruned    Loss = "pruned"
	LossRewritten Loss = "history_changed"
)

// Page is a stretch of a log, and its head, from one snapshot.
type Page struct {
	Head Head
	// Loss is set if the requested position is not in the log. The page is then
	// empty, and starts and ends at the head.
	Loss Loss
	// The page covers the log after Start and up to Reached.
	Start   Position
	Reached Position
	// Entries show items as they are now. Entries about items that are gone are
	// left out, except that one that had replaced an item deletes that item.
	Entries []Entry
}

// Log reads inboxes' logs, many at a time.
type Log interface {
	// Replay returns a page for each request, in order. It creates the inboxes
	// that do not exist. An inbox may repeat.
	Replay(ctx context.Context, requests []ReplayRequest) ([]Page, error)

	// Heads returns each inbox's head, in order, and creates none.
	Heads(ctx context.Context, inboxes []identity.Inbox) ([]Head, error)
}
