package ledger

import (
	"time"

	"github.com/belfry-gateway/belfry/inbox"
)

// historyRow is an item's entry, or its tombstone, with what labels its event.
type historyRow struct {
	ItemState
	target, seenAt, readAt, removedAt int64
	attempts                          []byte
	status                            string
	payload                           Payload
}

func (r *historyRow) fields() []any {
	p := &r.payload
	return []any{
		&r.Seq, &r.Tag, &r.Event, &r.target, &r.shelf, &r.Marks, &r.details, &r.seenAt, &r.readAt, &r.removedAt, &r.attempts,
		&p.Name, &r.status, &p.eventType, &p.title, &p.category, &p.extras,
	}
}

// item takes the inbox's highest ack.
func (r *historyRow) item(acked int64) inbox.HistoryItem {
	shown := r.payload.Item(r.ItemState)
	item := inbox.HistoryItem{
		Seq: r.Seq, EventID: shown.EventID, Type: shown.Type, StoredAt: Instant(r.Tag), CreatedAt: shown.CreatedAt,
		Delivered: r.Marks&markDelivered != 0 || !r.Gone() && r.Seq <= acked,
		Seen:      shown.Seen, Read: shown.Read, Archived: shown.Archived, Muted: shown.Muted, Imported: shown.Imported,
		SeenAt: instantOrZero(r.seenAt), ClickedAt: shown.ClickedAt, SnoozedUntil: shown.SnoozedUntil,
		Chosen: shown.Chosen, Count: shown.Count,
		Removed: r.Gone(), RemovedAt: instantOrZero(r.removedAt), Reach: UnpackAttempts(r.attempts),
	}
	// A retraction counts from its first commit, which comes before the wipe.
	if r.status != string(inbox.StatusRetracted) {
		item.Title, item.Category, item.Topic = shown.Title, shown.Category, shown.Topic
	}
	// An older replica marks an item unread without clearing the time.
	if item.Read {
		item.ReadAt = instantOrZero(r.readAt)
	}
	for reason, mark := range removalMarks {
		if r.Marks&mark != 0 {
			item.RemovedReason = reason
		}
	}
	if returned := r.Event < 0; returned {
		item.SnoozedUntil = instantOrZero(unpackDetails(r.details).snoozedUntil)
	}
	if overtaken := r.target == r.Seq; overtaken {
		item.RemovedAt = item.StoredAt
	}
	return item
}

func instantOrZero(micros int64) time.Time {
	if micros == 0 {
		return time.Time{}
	}
	return Instant(micros)
}
