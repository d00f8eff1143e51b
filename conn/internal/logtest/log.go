// Package logtest is an inbox.Log in memory, whose history a test can prune,
// erase and roll back.
package logtest

import (
	"context"
	"slices"
	"strconv"
	"sync"

	"github.com/belfry-gateway/belfry/conn/frame"
	"github.com/belfry-gateway/belfry/fanout"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/identity"
)

// Log holds only entries that add items. The zero Log is empty, and its methods
// may be called concurrently.
type Log struct {
	mu      sync.Mutex
	clock   int64
	inboxes map[identity.Inbox]*history
	revoked map[identity.Inbox]int64
}

type history struct {
	floor inbox.Position
	// An entry whose item is gone keeps only its position.
	entries []inbox.Entry
}

func (h *history) head() inbox.Head {
	head := inbox.Head{Position: h.floor, Floor: h.floor}
	if len(h.entries) > 0 {
		head.Position = h.entries[len(h.entries)-1].Position
	}
	head.Counts = inbox.Counts{Unread: head.Seq, Unseen: head.Seq}
	return head
}

func (h *history) holds(at inbox.Position) bool {
	index := at.Seq - h.floor.Seq - 1
	return at == h.floor || index >= 0 && index < int64(len(h.entries)) && h.entries[index].Position == at
}

func (l *Log) historyLocked(owner identity.Inbox) *history {
	if l.inboxes == nil {
		l.inboxes = map[identity.Inbox]*history{}
	}
	if l.inboxes[owner] == nil {
		l.clock++
		l.inboxes[owner] = &history{floor: inbox.Position{Tag: l.clock}}
	}
	return l.inboxes[owner]
}

// Append commits an item for each title, and returns the message that announces them.
func (l *Log) Append(owner identity.Inbox, titles ...string) fanout.Message {
	l.mu.Lock()
	defer l.mu.Unlock()
	h := l.historyLocked(owner)
	before := h.head()
	message := fanout.Message{Channel: owner.Key(), Kind: fanout.KindEntries, Seq: before.Seq, Tag: before.Tag}
	l.clock++
	for i, title := range titles {
		seq := before.Seq + int64(i) + 1
		entry := inbox.Entry{Position: inbox.Position{Seq: seq, Tag: l.clock}, Kind: inbox.EntryItem, Item: &inbox.Item{
			Seq: seq, EventID: strconv.FormatInt(l.clock, 10), Content: &inbox.Content{Type: "test", Title: title, SchemaVersion: 1},
		}}
		h.entries = append(h.entries, entry)
		var counts *inbox.Counts
		if i == len(titles)-1 {
			counts = &inbox.Counts{Unread: seq, Unseen: seq}
		}
		message.Entries = append(message.Entries, fanout.Entry{Tag: l.clock, Frame: frame.AppendEntry(nil, owner.Hash(), &entry, false, counts)})
	}
	return message
}

func (l *Log) change(owner identity.Inbox, edit func(*history)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	edit(l.historyLocked(owner))
}

// Forget makes replays leave out the item numbered seq, if it is retained.
func (l *Log) Forget(owner identity.Inbox, seq int64) {
	l.change(owner, func(h *history) {
		if index := seq - h.floor.Seq - 1; index >= 0 && index < int64(len(h.entries)) {
			h.entries[index].Item = nil
		}
	})
}

// Prune drops up to count of the oldest entries.
func (l *Log) Prune(owner identity.Inbox, count int) {
	l.change(owner, func(h *history) {
		if count = min(count, len(h.entries)); count > 0 {
			h.floor, h.entries = h.entries[count-1].Position, h.entries[count:]
		}
	})
}

// RollBack drops up to count of the newest entries, as restoring a backup does.
func (l *Log) RollBack(owner identity.Inbox, count int) {
	l.change(owner, func(h *history) { h.entries = slices.Clip(h.entries[:max(len(h.entries)-count, 0)]) })
}

// Erase removes the inbox.
func (l *Log) Erase(owner identity.Inbox) {
	l.change(owner, func(*history) { delete(l.inboxes, owner) })
}

// Revoke refuses the user's tokens up to a Unix second.
func (l *Log) Revoke(owner identity.Inbox, upTo int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.revoked == nil {
		l.revoked = map[identity.Inbox]int64{}
	}
	l.revoked[owner] = upTo
}

// Heads implements inbox.Log.
func (l *Log) Heads(_ context.Context, owners []identity.Inbox) ([]inbox.Head, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	heads := make([]inbox.Head, len(owners))
	for i, owner := range owners {
		if h := l.inboxes[owner]; h != nil {
			heads[i] = h.head()
		}
		heads[i].RevokedAt = l.revoked[owner]
	}
	return heads, nil
}

// Replay implements inbox.Log.
func (l *Log) Replay(_ context.Context, requests []inbox.ReplayRequest) ([]inbox.Page, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	pages := make([]inbox.Page, len(requests))
	for i, request := range requests {
		pages[i] = l.historyLocked(request.Inbox).page(request)
		pages[i].Head.RevokedAt = l.revoked[request.Inbox]
	}
	return pages, nil
}

func (h *history) page(request inbox.ReplayRequest) inbox.Page {
	page := inbox.Page{Head: h.head()}
	page.Start = page.Head.Position
	switch {
	case request.From == inbox.FromNow:
	case request.From == inbox.FromFloor:
		page.Start = h.floor
	case h.holds(request.After):
		page.Start = request.After
	case request.After.Seq < h.floor.Seq:
		page.Loss = inbox.LossPruned
	default:
		page.Loss = inbox.LossRewritten
	}
	page.Reached = page.Start
	bytes := 0
	for i, entry := range h.entries[page.Start.Seq-h.floor.Seq:] {
		if entry.Item != nil {
			bytes += entry.Item.Size()
		}
		if i > 0 && (i >= request.MaxEntries || bytes > request.MaxBytes) {
			break
		}
		if page.Reached = entry.Position; entry.Item != nil {
			page.Entries = append(page.Entries, entry)
		}
	}
	return page
}
