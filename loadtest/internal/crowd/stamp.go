package crowd

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"time"
)

// Everyone is the user of a broadcast.
const Everyone = -1

// Stamp identifies an event from inside its payload, so that a client of any
// system can count it without decoding JSON.
type Stamp struct {
	User int
	// Round numbers a user's events from 0.
	Round int
	// Sent is on the clock of Now.
	Sent time.Duration
}

const (
	stampMark    = "~#"
	stampBytes   = 16
	payloadOpen  = `{"p":"` + stampMark
	payloadClose = `"}`

	// MinPayload and MaxPayload bound the size of a payload.
	MinPayload = len(payloadOpen) + 2*stampBytes + len(payloadClose)
	MaxPayload = 60 << 10
)

var (
	epoch = time.Now()
	// filler is random, so that no store gains by compressing it.
	filler = randomLetters(MaxPayload)
)

func randomLetters(count int) []byte {
	letters := make([]byte, count)
	for i := range letters {
		letters[i] = 'a' + rand.N[byte](26)
	}
	return letters
}

// Now reads this process's monotonic clock.
func Now() time.Duration {
	return time.Since(epoch)
}

// AppendPayload appends a JSON object of size bytes that holds the stamp.
func (s Stamp) AppendPayload(dst []byte, size int) []byte {
	var raw [stampBytes]byte
	binary.BigEndian.PutUint32(raw[0:], uint32(s.User))
	binary.BigEndian.PutUint32(raw[4:], uint32(s.Round))
	binary.BigEndian.PutUint64(raw[8:], uint64(s.Sent))
	dst = hex.AppendEncode(append(dst, payloadOpen...), raw[:])
	return append(append(dst, filler[:size-MinPayload]...), payloadClose...)
}

// nextStamp returns the first stamp in a message, and what follows it.
func nextStamp(message []byte) (stamp Stamp, rest []byte, found bool) {
	_, rest, found = bytes.Cut(message, []byte(stampMark))
	if !found || len(rest) < 2*stampBytes {
		return Stamp{}, nil, false
	}
	var raw [stampBytes]byte
	if _, err := hex.Decode(raw[:], rest[:2*stampBytes]); err != nil {
		return Stamp{}, nil, false
	}
	return Stamp{
		User:  int(int32(binary.BigEndian.Uint32(raw[0:]))),
		Round: int(binary.BigEndian.Uint32(raw[4:])),
		Sent:  time.Duration(binary.BigEndian.Uint64(raw[8:])),
	}, rest[2*stampBytes:], true
}
