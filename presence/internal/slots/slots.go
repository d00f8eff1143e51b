// Package slots is one replica's own record of the slots that it holds.
package slots

import (
	"iter"
	"maps"
	"slices"

	"github.com/belfry-gateway/belfry/internal/identity"
	"github.com/belfry-gateway/belfry/presence"
)

// Slot is one connection's place under the cap.
type Slot struct {
	Connection string
	// Since is when it was claimed, in Unix microseconds.
	Since int64
	// Evicted slots count for nothing, and only await their release.
	Evicted bool
}

// Table holds each inbox's slots, the oldest first. It is not safe for
// concurrent use.
type Table struct {
	limit int
	held  map[identity.Inbox][]Slot
}

// New returns an empty table that admits limit connections for each inbox.
func New(limit int) *Table {
	return &Table{limit: limit, held: map[identity.Inbox][]Slot{}}
}

// Claim decides a claim by this table alone.
func (t *Table) Claim(claim presence.Claim, since int64) presence.Verdict {
	if slot := t.Find(claim.Inbox, claim.Connection); slot != nil {
		return presence.Verdict{Admitted: !slot.Evicted}
	}
	excess := t.Count(claim.Inbox) + 1 - t.limit
	if excess > 0 && !claim.Evict {
		return presence.Verdict{}
	}
	verdict := presence.Verdict{Admitted: true}
	held := t.held[claim.Inbox]
	for i := 0; i < len(held) && len(verdict.Evicted) < excess; i++ {
		if !held[i].Evicted {
			held[i].Evicted = true
			verdict.Evicted = append(verdict.Evicted, held[i].Connection)
		}
	}
	t.Add(claim.Inbox, Slot{Connection: claim.Connection, Since: since})
	return verdict
}

// Add records a slot whatever the cap, unless it is recorded already.
func (t *Table) Add(inbox identity.Inbox, slot Slot) {
	if t.Find(inbox, slot.Connection) == nil {
		t.held[inbox] = append(t.held[inbox], slot)
	}
}

// Find returns the connection's slot, valid until the next change, or nil.
func (t *Table) Find(inbox identity.Inbox, connection string) *Slot {
	held := t.held[inbox]
	if i := index(held, connection); i >= 0 {
		return &held[i]
	}
	return nil
}

// Remove forgets the connection's slot, and reports whether it had one.
func (t *Table) Remove(inbox identity.Inbox, connection string) (Slot, bool) {
	held := t.held[inbox]
	i := index(held, connection)
	if i < 0 {
		return Slot{}, false
	}
	slot := held[i]
	if len(held) == 1 {
		delete(t.held, inbox)
	} else {
		t.held[inbox] = slices.Delete(held, i, i+1)
	}
	return slot, true
}

// Count returns how many of the inbox's slots count towards the cap.
func (t *Table) Count(inbox identity.Inbox) int {
	count := 0
	for _, slot := range t.held[inbox] {
		if !slot.Evicted {
			count++
		}
	}
	return count
}

// All yields each inbox's slots, starting anywhere. The table may be changed
// between inboxes.
func (t *Table) All() iter.Seq2[identity.Inbox, []Slot] { return maps.All(t.held) }

func index(held []Slot, connection string) int {
	return slices.IndexFunc(held, func(slot Slot) bool { return slot.Connection == connection })
}
