package ingest

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/belfry-gateway/belfry/biz/translate"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/errs"
	"github.com/belfry-gateway/belfry/source"
)

// A fetch is split where its events pass these, since a map can make many events
// of each message, and take long over it.
const (
	batchEvents = 4000
	batchBytes  = 8 << 20
	batchTime   = time.Second
)

// batch is entries that are settled and acknowledged together.
type batch struct {
	entries []source.Entry
	// messages has one for each entry, and items one for each of their events.
	messages  []message
	items     []item
	bytes     int
	fetchedAt time.Time
}

// message is what is to be done about an entry.
type message struct {
	*source.Entry
	// derivedID names the entry: it is the id of an event that has none, and
	// the key of a dead letter.
	derivedID string
	translate.Result

	outcome  outcome
	attempts int
}

// item is an event to publish. It is settled once it has an outcome.
type item struct {
	translate.Event
	// message is an index into the batch's.
	message int

	outcome outcome
	// attempts counts the failures that the event may have caused, and err is the last.
	attempts int
	err      error
}

// parse passes on the entries of one fetch, as one batch or more.
func (c *Consumer) parse(ctx context.Context, entries []source.Entry, pass func(*batch) bool) error {
	fetchedAt, messages := time.Now(), make([]translate.Message, len(entries))
	for i := range entries {
		messages[i] = c.messageOf(&entries[i])
	}
	b, begun := &batch{fetchedAt: fetchedAt}, fetchedAt
	app := c.options.App
	if c.options.Reloaded != nil {
		app = c.options.Reloaded()
	}
	for result, err := range c.translator.Each(ctx, app, messages) {
		if err != nil {
			return err
		}
		n := len(b.messages)
		b.add(&entries[n], messages[n].ID, result)
		if n++; n < len(entries) && len(b.items) < batchEvents && b.bytes < batchBytes && time.Since(begun) < batchTime {
			continue
		}
		if b.entries, entries, messages = entries[:n:n], entries[n:], messages[n:]; !pass(b) {
			break
		}
		b, begun = &batch{fetchedAt: fetchedAt}, time.Now()
	}
	return nil
}

func (c *Consumer) messageOf(entry *source.Entry) translate.Message {
	m := translate.Message{Envelope: envelopeOf(entry), Payload: entry.Payload, ID: deriveID(c.options.Settings.Name, entry)}
	switch {
	case entry.Size > len(entry.Payload):
		m.Err = errs.EventTooLarge.New("the entry is %d bytes; only its first %d are kept", entry.Size, len(entry.Payload))
	case entry.Defect != "" && (c.options.Settings.Map == "" || len(entry.Payload) == 0):
		// A map can make an event of what is none, such as a stream entry's fields.
		m.Err = errs.MissingField.New("%s", entry.Defect)
	}
	return m
}

func envelopeOf(entry *source.Entry) inbox.Envelope {
	return inbox.Envelope{Key: entry.Key, Subject: entry.Subject, Headers: entry.Headers, Tombstone: entry.Tombstone}
}

func (b *batch) add(entry *source.Entry, derivedID string, result translate.Result) {
	m := message{Entry: entry, derivedID: derivedID, Result: result, outcome: outcomeFiltered}
	switch {
	case entry.Trimmed:
		m.outcome, m.Result = outcomeTrimmed, translate.Result{}
	case result.Err != nil:
		m.outcome, m.attempts = outcomeDead, 1
	}
	for _, each := range m.Events {
		it := item{Event: each, message: len(b.messages)}
		if it.ArrivedAt = b.fetchedAt; it.Live && (entry.Redelivered || entry.Inherited) {
			it.outcome = outcomeDropped
		}
		b.items, b.bytes = append(b.items, it), b.bytes+len(each.JSON)
	}
	b.messages = append(b.messages, m)
}

// conclude gives each message the weightiest outcome of its events.
func (b *batch) conclude() {
	for i := range b.items {
		it := &b.items[i]
		m := &b.messages[it.message]
		if it.outcome == outcomeDead && m.Err == nil {
			m.Err, m.attempts = it.err, it.attempts
		}
		m.outcome = max(m.outcome, it.outcome)
	}
}

// deriveID covers the content, because a stream or table that is made anew uses
// its positions again. These ids are stored, so their form is fixed.
func deriveID(sourceName string, entry *source.Entry) string {
	hash := sha256.New()
	hash.Write([]byte(sourceName + "\x00"))
	if entry.Scope != "" {
		hash.Write([]byte(entry.Scope + "\x00"))
	}
	hash.Write(entry.Payload)
	return entry.Position + ":" + hex.EncodeToString(hash.Sum(nil)[:16])
}
