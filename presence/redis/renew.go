package redis

import (
	"context"
	"strconv"

	"github.com/belfry-gateway/belfry/internal/identity"
)

// probeKeys is enough to touch every shard of most Clusters.
const probeKeys = 16

// probe runs beside the worker, so that no claim waits for a Redis that hangs.
// It claims and releases, because a full or read-only server still answers PING.
func (t *Tracker) probe(context.Context) {
	if !t.away.Load() {
		return
	}
	var steps []*step
	for i := range probeKeys {
		// No app has an empty name, so these are nobody's keys.
		inbox := identity.Inbox{User: strconv.Itoa(i)}
		steps = append(steps, &step{action: actionRenew, inbox: inbox}, &step{action: actionRelease, inbox: inbox})
	}
	if t.execute(steps) == nil {
		select {
		case t.returned <- struct{}{}:
		default:
		}
	}
}

// resume tells Redis what happened while it was away.
func (t *Tracker) resume() {
	if t.away.Swap(false) && t.send(t.unreleased) {
		t.unreleased = nil
		t.log.Info("presence resumed")
		t.renewAll()
	}
}

// wasFlushed renews one slot, picked at random, to see whether Redis still has it.
func (t *Tracker) wasFlushed() bool {
	for inbox, held := range t.table.All() {
		if oldest := held[0]; !oldest.Evicted {
			return t.renew([]*step{{action: actionRenew, inbox: inbox, slot: oldest}}) > 0
		}
	}
	return false
}

// renewAll also adds the slots that Redis lacks, even past the cap: their
// connections are open, so they count.
func (t *Tracker) renewAll() {
	var steps []*step
	for inbox, held := range t.table.All() {
		if t.away.Load() {
			return
		}
		for _, slot := range held {
			if !slot.Evicted {
				steps = append(steps, &step{action: actionRenew, inbox: inbox, slot: slot})
			}
		}
		if len(steps) >= stepsPerTrip/2 {
			t.renew(steps)
			steps = steps[:0]
			t.serve()
		}
	}
	t.renew(steps)
}

func (t *Tracker) renew(steps []*step) (refilled int) {
	if !t.send(steps) {
		return 0
	}
	t.mu.Lock()
	notify := t.onEvicted
	t.mu.Unlock()
	for _, s := range steps {
		switch s.answer {
		case answerMissing:
			refilled++
		case answerNo:
			t.table.Find(s.inbox, s.slot.Connection).Evicted = true
			notify(s.inbox, s.slot.Connection)
		}
	}
	t.refills.Add(float64(refilled))
	return refilled
}

func (t *Tracker) releaseAll() {
	steps := t.unreleased
	for inbox, held := range t.table.All() {
		for _, slot := range held {
			steps = append(steps, &step{action: actionRelease, inbox: inbox, slot: slot})
		}
	}
	t.send(steps)
}
