package ledger

import (
	"crypto/sha256"
	"encoding/binary"
	"strconv"
	"strings"
	"time"

	"github.com/belfry-gateway/belfry/internal/identity"
)

// Everything in this file is a stored format.

// NameIn names an event, or anything else that belongs to a tenant, the way
// that an inbox's key names its user.
func NameIn(tenant identity.Tenant, local string) string { return tenant.Inbox(local).Key() }

// SplitName undoes NameIn.
func SplitName(name string) (tenant identity.Tenant, local string) {
	app, rest, _ := strings.Cut(name, ":")
	digits, rest, _ := strings.Cut(rest, ":")
	length, err := strconv.Atoi(digits)
	if err != nil || length < 0 || length >= len(rest) {
		return identity.Tenant{}, name
	}
	return identity.Tenant{App: app, Name: rest[:length]}, rest[length+1:]
}

// NamesOf returns the bounds, both excluded, of the names in a tenant.
func NamesOf(tenant identity.Tenant) (low, high string) {
	return tenant.Key() + ":", tenant.Key() + ";"
}

func NamesIn(tenant identity.Tenant, locals []string) []string {
	names := make([]string, len(locals))
	for i, local := range locals {
		names[i] = NameIn(tenant, local)
	}
	return names
}

func TenantKeyed(key string) identity.Tenant {
	tenant, _ := SplitName(key + ":")
	return tenant
}

func InboxNamed(name string) identity.Inbox {
	tenant, user := SplitName(name)
	return tenant.Inbox(user)
}

// TenantDigest is the value of a tenant column.
func TenantDigest(tenant identity.Tenant) []byte { return Digest(tenant.Key()) }

// Digest stands for text that is too long to index, or must not be kept. That
// of no text is NULL.
func Digest(text string) []byte {
	if text == "" {
		return nil
	}
	sum := sha256.Sum256([]byte(text))
	return sum[:16]
}

// Blob is free text as a column. No text is NULL.
func Blob(text string) []byte {
	if text == "" {
		return nil
	}
	return []byte(text)
}

// Instant undoes Time.UnixMicro, also for the zero time.
func Instant(micros int64) time.Time { return time.UnixMicro(micros).UTC() }

// PackNumbers joins numbers into a column.
func PackNumbers(numbers []int64) []byte {
	var packed []byte
	for _, number := range numbers {
		packed = binary.BigEndian.AppendUint64(packed, uint64(number))
	}
	return packed
}

func UnpackNumbers(packed []byte) []int64 {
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
	markMuted
	// markSnoozed counts only beside markArchived: an older replica unarchives without clearing it.
	markSnoozed
	// An item that returns from a snooze keeps its receipts in these.
	markSeenBefore
	markReadBefore
	// markReopened says that an item was read or archived, and then became unread again.
	markReopened
	markImported
	// One of these says why an item is gone, unless an older replica removed it.
	markDeleted
	markReplaced
	markExpired
	markRetracted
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
