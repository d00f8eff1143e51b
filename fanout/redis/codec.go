package redis

import (
	"encoding/binary"
	"errors"

	"github.com/belfry-gateway/belfry/fanout"
)

// A message travels as the format version, its origin, its kind, and then the
// other fields in the order that appendMessage writes them. Numbers are
// varints, and a length precedes each string and list. A reader ignores what
// follows the fields that it knows, so appending one needs no new version.
const (
	formatVersion = 1
	headerBytes   = 1 + len(origin{})
)

// origin names one run of one replica.
type origin [8]byte

var (
	errUnknownFormat = errors.New("unknown format version")
	errTruncated     = errors.New("truncated message")
)

func appendMessage(b []byte, from origin, m *fanout.Message) []byte {
	b = append(b, formatVersion)
	b = append(b, from[:]...)
	b = append(b, byte(m.Kind))
	b = binary.AppendVarint(b, m.SentAt)
	b = binary.AppendVarint(b, m.Seq)
	b = binary.AppendVarint(b, m.Tag)
	b = binary.AppendUvarint(b, uint64(len(m.Entries)))
	for _, entry := range m.Entries {
		b = binary.AppendVarint(b, entry.Tag)
		b = appendSized(b, entry.Frame)
	}
	b = appendSized(b, m.Frame)
	b = binary.AppendUvarint(b, uint64(len(m.Users)))
	for _, user := range m.Users {
		b = appendSized(b, user)
	}
	b = appendSized(b, m.Topic)
	b = appendSized(b, m.Connection)
	if len(m.Traces) > 0 {
		b = binary.AppendUvarint(b, uint64(len(m.Traces)))
		for _, trace := range m.Traces {
			b = appendSized(appendSized(b, trace.EventID), trace.Traceparent)
		}
	}
	return b
}

func appendSized[T string | []byte](b []byte, value T) []byte {
	return append(binary.AppendUvarint(b, uint64(len(value))), value...)
}

func (o origin) sent(payload []byte) bool {
	return len(payload) >= headerBytes && origin(payload[1:headerBytes]) == o
}

// decodeMessage returns a message, less its channel, whose frames share
// payload's memory.
func decodeMessage(payload []byte) (fanout.Message, error) {
	if len(payload) <= headerBytes {
		return fanout.Message{}, errTruncated
	}
	if payload[0] != formatVersion {
		return fanout.Message{}, errUnknownFormat
	}
	d := decoder{rest: payload[headerBytes+1:]}
	m := fanout.Message{Kind: fanout.Kind(payload[headerBytes]), SentAt: d.number(), Seq: d.number(), Tag: d.number()}
	if count := d.length(); count > 0 {
		m.Entries = make([]fanout.Entry, count)
		for i := range m.Entries {
			m.Entries[i] = fanout.Entry{Tag: d.number(), Frame: d.bytes()}
		}
	}
	m.Frame = d.bytes()
	if count := d.length(); count > 0 {
		m.Users = make([]string, count)
		for i := range m.Users {
			m.Users[i] = string(d.bytes())
		}
	}
	m.Topic = string(d.bytes())
	m.Connection = string(d.bytes())
	m.Traces = decodeTraces(d.rest)
	return m, d.err
}

// decodeTraces refuses no message: most end before this field.
func decodeTraces(rest []byte) (traces []fanout.Trace) {
	d := decoder{rest: rest}
	for count := d.length(); count > 0 && d.err == nil; count-- {
		traces = append(traces, fanout.Trace{EventID: string(d.bytes()), Traceparent: string(d.bytes())})
	}
	if d.err != nil {
		return nil
	}
	return traces
}

// decoder yields zero values once it has failed.
type decoder struct {
	rest []byte
	err  error
}

func (d *decoder) number() int64 {
	value, size := binary.Varint(d.rest)
	if size <= 0 {
		d.rest, d.err = nil, errTruncated
		return 0
	}
	d.rest = d.rest[size:]
	return value
}

// length never exceeds the bytes that are left, which bounds what a corrupt
// message can allocate.
func (d *decoder) length() int {
	value, size := binary.Uvarint(d.rest)
	if size <= 0 || value > uint64(len(d.rest)-size) {
		d.rest, d.err = nil, errTruncated
		return 0
	}
	d.rest = d.rest[size:]
	return int(value)
}

func (d *decoder) bytes() []byte {
	size := d.length()
	if size == 0 {
		return nil
	}
	value := d.rest[:size:size]
	d.rest = d.rest[size:]
	return value
}
