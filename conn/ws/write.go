package ws

import (
	"encoding/binary"
	"math"

	gobwas "github.com/gobwas/ws"
)

const (
	finalBit       = 0x80
	maxShortLength = 125
	length16       = 126
	length64       = 127
)

// AppendText appends one text message.
func AppendText(dst, text []byte) []byte {
	return append(appendHeader(dst, gobwas.OpText, len(text)), text...)
}

// AppendPing appends a protocol ping.
func AppendPing(dst []byte) []byte { return appendHeader(dst, gobwas.OpPing, 0) }

// AppendPong appends the answer to a ping.
func AppendPong(dst, payload []byte) []byte {
	return append(appendHeader(dst, gobwas.OpPong, len(payload)), payload...)
}

// AppendClose appends a protocol close, without a body if code is 0. The reason
// has at most 123 bytes.
func AppendClose(dst []byte, code uint16, reason string) []byte {
	if code == 0 {
		return appendHeader(dst, gobwas.OpClose, 0)
	}
	dst = appendHeader(dst, gobwas.OpClose, 2+len(reason))
	return append(binary.BigEndian.AppendUint16(dst, code), reason...)
}

// appendHeader stands in for the library's writer, which allocates.
func appendHeader(dst []byte, op gobwas.OpCode, length int) []byte {
	dst = append(dst, finalBit|byte(op))
	switch {
	case length <= maxShortLength:
		return append(dst, byte(length))
	case length <= math.MaxUint16:
		return binary.BigEndian.AppendUint16(append(dst, length16), uint16(length))
	}
	return binary.BigEndian.AppendUint64(append(dst, length64), uint64(length))
}
