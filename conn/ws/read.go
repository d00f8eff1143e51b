package ws

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"unicode/utf8"

	gobwas "github.com/gobwas/ws"
)

// Violation is a breach of the protocol, with the close that answers it.
type Violation struct {
	Code   uint16
	Reason string
}

// The violations.
var (
	ProtocolError = &Violation{1002, "protocol_error"}
	BinaryMessage = &Violation{1003, "binary_message"}
	InvalidUTF8   = &Violation{1007, "invalid_utf8"}
	MessageTooBig = &Violation{1009, "message_too_big"}
)

// Receiver gets what a client sends. It may not keep the slices.
type Receiver interface {
	Text(message []byte)
	Ping(payload []byte)
	Pong()
	// Close gets the client's code, or 0 if it gave none.
	Close(code uint16)
}

// Decoder turns a client's bytes into messages, however they are split. Between
// messages it holds no memory. The zero Decoder is ready; it is not safe for
// concurrent use.
type Decoder struct {
	partial *partial
	ended   bool
}

type partial struct {
	// frame is the start of a frame, as it arrived.
	frame []byte
	// message is the fragments so far, if fragmented is set.
	message    []byte
	fragmented bool
}

// Decode takes the next bytes, and may change them. limit bounds a message.
// After a violation or a close, it ignores all input.
func (d *Decoder) Decode(data []byte, limit int, to Receiver) *Violation {
	if d.ended {
		return nil
	}
	var state partial
	if d.partial != nil {
		state, d.partial = *d.partial, nil
	}
	buffered := len(state.frame) > 0
	if buffered {
		state.frame = append(state.frame, data...)
		data = state.frame
	}
	for len(data) > 0 {
		used, violation := d.decodeFrame(&state, data, limit, to)
		if violation != nil || d.ended {
			d.ended = true
			return violation
		}
		if used == 0 {
			break
		}
		data, buffered = data[used:], false
	}
	if !buffered {
		state.frame = append([]byte(nil), data...)
	}
	if len(state.frame) > 0 || state.fragmented {
		kept := state
		d.partial = &kept
	}
	return nil
}

// decodeFrame handles the frame that starts data. It uses nothing of one that
// is incomplete, but judges its header at once.
func (d *Decoder) decodeFrame(state *partial, data []byte, limit int, to Receiver) (used int, _ *Violation) {
	source := bytes.NewReader(data)
	header, err := gobwas.ReadHeader(source)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return 0, nil
	}
	side := gobwas.StateServerSide
	if state.fragmented {
		side |= gobwas.StateFragmented
	}
	switch {
	case err != nil || gobwas.CheckHeader(header, side) != nil:
		return 0, ProtocolError
	case header.OpCode.IsData() && header.Length > int64(limit-len(state.message)):
		return 0, MessageTooBig
	case header.OpCode == gobwas.OpBinary:
		return 0, BinaryMessage
	case header.Length > int64(source.Len()):
		return 0, nil
	}
	start := len(data) - source.Len()
	used = start + int(header.Length)
	payload := data[start:used]
	gobwas.Cipher(payload, header.Mask, 0)

	switch header.OpCode {
	case gobwas.OpPing:
		to.Ping(payload)
	case gobwas.OpPong:
		to.Pong()
	case gobwas.OpClose:
		d.ended = true
		return used, decodeClose(payload, to)
	default:
		return used, state.addFragment(payload, header.Fin, to)
	}
	return used, nil
}

func (p *partial) addFragment(payload []byte, final bool, to Receiver) *Violation {
	if p.fragmented || !final {
		p.message = append(p.message, payload...)
		payload = p.message
	}
	if p.fragmented = !final; p.fragmented {
		return nil
	}
	p.message = nil
	if !utf8.Valid(payload) {
		return InvalidUTF8
	}
	to.Text(payload)
	return nil
}

func decodeClose(payload []byte, to Receiver) *Violation {
	var code uint16
	if len(payload) > 0 {
		if len(payload) == 1 {
			return ProtocolError
		}
		code = binary.BigEndian.Uint16(payload)
		if !sendable(code) {
			return ProtocolError
		}
		if !utf8.Valid(payload[2:]) {
			return InvalidUTF8
		}
	}
	to.Close(code)
	return nil
}

// sendable reports whether a close code may appear on the wire: those of RFC
// 6455, the three registered since, and the ranges left to applications.
func sendable(code uint16) bool {
	return code >= 1000 && code <= 1003 || code >= 1007 && code <= 1014 || code >= 3000 && code <= 4999
}
