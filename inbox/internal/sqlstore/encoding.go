package sqlstore

import (
	"crypto/sha256"
	"encoding/binary"
	"strconv"
	"strings"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/identity"
)

// Everything in this file is a stored format.

// nameIn names an event, or anything else that belongs to a tenant, the way
// that an inbox's key names its user.
func nameIn(tenant identity.Tenant, local string) string { return tenant.Inbox(local).Key() }

// splitName undoes nameIn.
func splitName(name string) (tenant identity.Tenant, local string) {
	app, rest, _ := strings.Cut(name, ":")
	digits, rest, _ := strings.Cut(rest, ":")
	length, err := strconv.Atoi(digits)
	if err != nil || length < 0 || length >= len(rest) {
		return identity.Tenant{}, name
	}
	return identity.Tenant{App: app, Name: rest[:length]}, rest[length+1:]
}

// namesOf returns the bounds, both excluded, of the names in a tenant.
func namesOf(tenant identity.Tenant) (low, high string) {
	return tenant.Key() + ":", tenant.Key() + ";"
}

func namesIn(tenant identity.Tenant, locals []string) []string {
	names := make([]string, len(locals))
	for i, local := range locals {
		names[i] = nameIn(tenant, local)
	}
	return names
}

func tenantKeyed(key string) identity.Tenant {
	tenant, _ := splitName(key + ":")
	return tenant
}

func inboxNamed(name string) identity.Inbox {
	tenant, user := splitName(name)
	return tenant.Inbox(user)
}

// digest stands for text that is too long to index, or must not be kept. That
// of no text is NULL.
func digest(text string) []byte {
	if text == "" {
		return nil
	}
	sum := sha256.Sum256([]byte(text))
	return sum[:16]
}

// blob is free text as a column. No text is NULL.
func blob(text string) []byte {
	if text == "" {
		return nil
	}
	return []byte(text)
}

// instant undoes Time.UnixMicro, also for the zero time.
func instant(micros int64) time.Time { return time.UnixMicro(micros).UTC() }

func packNumbers(numbers []int64) []byte {
	var packed []byte
	for _, number := range numbers {
		packed = binary.BigEndian.AppendUint64(packed, uint64(number))
	}
	return packed
}

func unpackNumbers(packed []byte) []int64 {
	var numbers []int64
	for ; len(packed) >= 8; packed = packed[8:] {
		numbers = append(numbers, int64(binary.BigEndian.Uint64(packed)))
	}
	return numbers
}

// The marks of an item, which outlast it for the sake of receipts.
const (
	markDelivered int64 = 1 << iota
	markSeen
	markRead
	markArchived
)

// Each item is on one shelf, and each shelf is one range of an index.
const (
	// shelfNone holds items that are gone, and the entries that are not items.
	shelfNone int64 = iota
	shelfUnread
	shelfRead
	shelfArchived
	shelves
)

func shelfOf(marks int64) int64 {
	switch {
	case marks&markArchived != 0:
		return shelfArchived
	case marks&markRead != 0:
		return shelfRead
	}
	return shelfUnread
}

func shelfKey(inboxID, shelf int64) int64 { return inboxID*shelves + shelf }

// payloadRow is the columns of an event that its recipients see.
type payloadRow struct {
	name, eventType                       string
	title, body, url, category, key, data []byte
	schemaVersion, occurredAt, expiresAt  int64
}

func (p *payloadRow) fields() []any {
	return []any{
		&p.name, &p.eventType, &p.title, &p.body, &p.url, &p.category, &p.key, &p.data,
		&p.schemaVersion, &p.occurredAt, &p.expiresAt,
	}
}

func (p *payloadRow) content() *inbox.Content {
	return &inbox.Content{
		Type: p.eventType, Title: string(p.title), Body: string(p.body), URL: string(p.url),
		Category: string(p.category), Key: string(p.key), Data: p.data,
		SchemaVersion: p.schemaVersion, OccurredAt: instant(p.occurredAt), ExpiresAt: instant(p.expiresAt),
	}
}

func (p *payloadRow) item(seq, tag, marks int64) *inbox.Item {
	_, eventID := splitName(p.name)
	return newItem(eventID, p.content(), inbox.Position{Seq: seq, Tag: tag}, marks)
}

func newItem(eventID string, content *inbox.Content, at inbox.Position, marks int64) *inbox.Item {
	return &inbox.Item{
		Content: content, Seq: at.Seq, EventID: eventID, CreatedAt: instant(at.Tag),
		Seen: marks&markSeen != 0, Read: marks&markRead != 0, Archived: marks&markArchived != 0,
	}
}
