// Package frame writes the JSON that clients get: frames, items and cursors.
// It appends to byte slices, since a frame is built for every delivery and its
// payload must come out byte for byte. No frame holds a raw line break.
package frame

import (
	"strconv"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/identity"
)

// Ping is the heartbeat that scripts can see.
const Ping = `{"kind":"ping"}`

// Overhead is about the bytes that a frame takes beyond its content and event id.
const Overhead = 384

// The reasons for a reset, beside the store's inbox.Loss.
const (
	ResetMalformed = "malformed_cursor"
	ResetForeign   = "foreign_cursor"
)

// AppendHello appends the first frame of a stream. start is nil if a reset follows.
func AppendHello(dst []byte, hash identity.Hash, start *inbox.Position, connection string, heartbeat time.Duration) []byte {
	dst = append(dst, `{"kind":"hello"`...)
	if start != nil {
		dst = appendPosition(dst, hash, *start)
	}
	dst = appendText(dst, `,"connection":`, connection)
	dst = strconv.AppendFloat(append(dst, `,"heartbeat":`...), heartbeat.Seconds(), 'f', -1, 64)
	return append(dst, '}')
}

// AppendReset appends the frame that tells a client to start over from at.
func AppendReset(dst []byte, hash identity.Hash, at inbox.Position, reason string) []byte {
	dst = appendPosition(append(dst, `{"kind":"reset"`...), hash, at)
	return append(appendText(dst, `,"reason":`, reason), '}')
}

// AppendSynced appends the frame that ends a replay or a catch-up.
func AppendSynced(dst []byte, hash identity.Hash, at inbox.Position, counts inbox.Counts) []byte {
	dst = appendPosition(append(dst, `{"kind":"synced"`...), hash, at)
	return append(AppendCounts(append(dst, `,"counts":`...), counts, at.Seq), '}')
}

// AppendEntry appends the notification, updated, state or preferences frame of an entry.
// counts, unless nil, must hold right after the entry.
func AppendEntry(dst []byte, hash identity.Hash, entry *inbox.Entry, replayed bool, counts *inbox.Counts) []byte {
	switch entry.Kind {
	case inbox.EntryItem:
		dst = appendPosition(append(dst, `{"kind":"notification"`...), hash, entry.Position)
		dst = AppendItem(append(dst, `,"item":`...), entry.Item)
		if entry.Replaces != 0 {
			dst = appendItemID(append(dst, `,"replaces":`...), entry.Replaces)
		}
		if entry.Item.Muted || entry.Item.Imported {
			dst = append(dst, `,"silent":true`...)
		}
		if replayed {
			dst = append(dst, `,"replayed":true`...)
		}
	case inbox.EntryEdit:
		dst = appendPosition(append(dst, `{"kind":"updated"`...), hash, entry.Position)
		dst = AppendItem(append(dst, `,"item":`...), entry.Item)
	case inbox.EntryState:
		dst = appendPosition(append(dst, `{"kind":"state"`...), hash, entry.Position)
		dst = appendText(dst, `,"action":`, string(entry.Action))
		dst = appendSelection(dst, entry.Selection)
	case inbox.EntryPreferences:
		dst = appendPosition(append(dst, `{"kind":"preferences"`...), hash, entry.Position)
		dst = append(append(dst, `,"preferences":`...), entry.Preferences...)
	}
	if counts != nil {
		dst = AppendCounts(append(dst, `,"counts":`...), *counts, entry.Seq)
	}
	return append(dst, '}')
}

// AppendLive appends the frame of an event that is never stored.
func AppendLive(dst []byte, event *inbox.Event) []byte {
	dst = AppendString(append(dst, `{"kind":"live","event":{"id":`...), event.ID)
	dst = appendContent(dst, &event.Content)
	return append(appendText(dst, `,"topic":`, event.Topic), "}}"...)
}

// AppendAuthenticated appends the answer to a fresh token.
func AppendAuthenticated(dst []byte, expiresAt time.Time) []byte {
	return append(appendTime(append(dst, `{"kind":"authenticated"`...), `,"expires_at":`, expiresAt), '}')
}

// AppendClose appends the last frame of a stream.
func AppendClose(dst []byte, code int, reason string, retry bool) []byte {
	dst = strconv.AppendInt(append(dst, `{"kind":"close","code":`...), int64(code), 10)
	dst = appendText(dst, `,"reason":`, reason)
	return append(strconv.AppendBool(append(dst, `,"retry":`...), retry), '}')
}

// AppendCounts appends an inbox's badges as of a version.
func AppendCounts(dst []byte, counts inbox.Counts, version int64) []byte {
	dst = strconv.AppendInt(append(dst, `{"unread":`...), counts.Unread, 10)
	dst = strconv.AppendInt(append(dst, `,"unseen":`...), counts.Unseen, 10)
	return append(strconv.AppendInt(append(dst, `,"version":`...), version, 10), '}')
}

func appendPosition(dst []byte, hash identity.Hash, at inbox.Position) []byte {
	dst = AppendCursor(append(dst, `,"cursor":"`...), hash, at)
	return strconv.AppendInt(append(dst, `","version":`...), at.Seq, 10)
}

func appendSelection(dst []byte, selection inbox.Selection) []byte {
	if len(selection.Seqs) == 0 {
		return appendItemID(append(dst, `,"up_to":`...), selection.UpTo)
	}
	dst = append(dst, `,"ids":[`...)
	for i, seq := range selection.Seqs {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendItemID(dst, seq)
	}
	return append(dst, ']')
}
