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

// predates reports whether the event is imported with a time before the one that a key's
// holder shows. A line that is imported late must not take the place of newer news.
func (e *Event) predates(holder ItemState) bool {
	return e.shownAt != 0 && holder.Seq != 0 && e.shownAt < cmp.Or(unpackDetails(holder.details).createdAt, holder.Tag)
}
