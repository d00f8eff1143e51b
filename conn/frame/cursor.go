package frame

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"math"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/identity"
)

// OldestCursor asks for everything that an inbox retains.
const OldestCursor = "0"

// A cursor is base64url of: format, inbox hash, tag, and sequence as a varint.
// Clients store cursors, so a new layout needs a new format number.
const (
	cursorFormat     = 1
	cursorTagOffset  = 1 + len(identity.Hash{})
	cursorSeqOffset  = cursorTagOffset + 8
	cursorMaxDecoded = cursorSeqOffset + binary.MaxVarintLen64
)

var cursorEncoding = base64.RawURLEncoding.Strict()

// The ways in which a cursor can be unusable before the store has seen it.
var (
	ErrMalformedCursor = errors.New("the cursor is malformed")
	ErrForeignCursor   = errors.New("the cursor belongs to another inbox")
)

// AppendCursor appends the cursor of a position in an inbox.
func AppendCursor(dst []byte, hash identity.Hash, at inbox.Position) []byte {
	raw := make([]byte, 0, cursorMaxDecoded)
	raw = append(append(raw, cursorFormat), hash[:]...)
	raw = binary.BigEndian.AppendUint64(raw, uint64(at.Tag))
	raw = binary.AppendUvarint(raw, uint64(at.Seq))
	return cursorEncoding.AppendEncode(dst, raw)
}

// Cursor returns the cursor of a position in an inbox.
func Cursor(hash identity.Hash, at inbox.Position) string {
	return string(AppendCursor(nil, hash, at))
}

// ParseCursor returns the position that a cursor of the inbox stands for.
func ParseCursor(hash identity.Hash, cursor string) (inbox.Position, error) {
	if len(cursor) > cursorEncoding.EncodedLen(cursorMaxDecoded) {
		return inbox.Position{}, ErrMalformedCursor
	}
	raw, err := cursorEncoding.DecodeString(cursor)
	if err != nil || len(raw) <= cursorSeqOffset || raw[0] != cursorFormat {
		return inbox.Position{}, ErrMalformedCursor
	}
	tag := binary.BigEndian.Uint64(raw[cursorTagOffset:])
	seq, length := binary.Uvarint(raw[cursorSeqOffset:])
	if cursorSeqOffset+length != len(raw) || seq > maxSeq || tag > math.MaxInt64 {
		return inbox.Position{}, ErrMalformedCursor
	}
	if identity.Hash(raw[1:cursorTagOffset]) != hash {
		return inbox.Position{}, ErrForeignCursor
	}
	return inbox.Position{Seq: int64(seq), Tag: int64(tag)}, nil
}
