package ledger

import (
	"cmp"

	"github.com/belfry-gateway/belfry/inbox"
)

// setImport gives the event's items their past. An item that arrives with any mark never escalates.
func (e *Event) setImport(past *inbox.Import) {
	e.importMarks = markImported
	for action, done := range map[inbox.Action]bool{inbox.ActionSeen: past.Seen, inbox.ActionRead: past.Read, inbox.ActionArchive: past.Archived} {
		if done {
			e.importMarks |= effects[action].set
		}
	}
	if !past.CreatedAt.IsZero() {
		// 0 would mean no time at all.
		e.shownAt = cmp.Or(past.CreatedAt.UnixMicro(), 1)
		e.itemDetails = details{createdAt: e.shownAt}.pack()
	}
}
