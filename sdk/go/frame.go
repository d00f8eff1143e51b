package belfry

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"time"
)

// The kinds of Frame. Ignore any other: newer gateways may add some.
const (
	KindHello        = "hello"
	KindReset        = "reset"
	KindNotification = "notification"
	KindUpdated      = "updated"
	KindState        = "state"
	KindPreferences  = "preferences"
	KindSynced       = "synced"
	KindLive         = "live"
	KindPing         = "ping"
	KindClose        = "close"
)

// maxLineBytes is far above any event that a gateway would be set to accept.
const maxLineBytes = 256 << 20

// Frame is one message of a stream. Its Kind says which fields are set.
type Frame struct {
	Kind string `json:"kind"`
	// Cursor, if not empty, is where to resume once this frame is handled.
	Cursor  string `json:"cursor"`
	Version int64  `json:"version"`

	// Item is set for KindNotification and KindUpdated.
	Item *Item `json:"item"`
	// Replaces is the id of the item that a notification displaces.
	Replaces string `json:"replaces"`
	// Replayed marks a notification that was stored before this connection began.
	Replayed bool `json:"replayed"`
	// Silent marks a notification of which to alert nobody, since its item is muted.
	Silent bool `json:"silent"`
	// Action applies to IDs, or to all up to UpTo, for KindState.
	Action Action   `json:"action"`
	IDs    []string `json:"ids"`
	UpTo   string   `json:"up_to"`
	// Counts is always set for KindSynced, and may be for other kinds.
	Counts *Counts `json:"counts"`
	// Preferences is set for KindPreferences.
	Preferences *Preferences `json:"preferences"`
	// Event is set for KindLive.
	Event *LiveEvent `json:"event"`
	// Reason is set for KindReset and KindClose.
	Reason string `json:"reason"`

	// Raw is the frame as it came.
	Raw json.RawMessage `json:"-"`
}

// wireFrame adds the fields that only the subscriber needs.
type wireFrame struct {
	Frame
	Heartbeat float64 `json:"heartbeat"`
	Code      int     `json:"code"`
	Retry     bool    `json:"retry"`
}

func parseFrame(data []byte) (frame wireFrame, err error) {
	if err = json.Unmarshal(data, &frame); err != nil {
		// A kind from the future may use a known field's name for something else.
		var head struct{ Kind, Cursor string }
		if json.Unmarshal(data, &head) != nil || isKnownKind(head.Kind) {
			return frame, fmt.Errorf("the gateway sent a malformed frame: %w", err)
		}
		frame = wireFrame{Frame: Frame{Kind: head.Kind, Cursor: head.Cursor}}
	}
	frame.Raw = data
	return frame, nil
}

func isKnownKind(kind string) bool {
	switch kind {
	case KindHello, KindReset, KindNotification, KindUpdated, KindState, KindPreferences, KindSynced, KindLive, KindPing, KindClose:
		return true
	}
	return false
}

// eventReader reads server-sent events.
type eventReader struct {
	lines *bufio.Scanner
	// retry is the wait that the server last asked for.
	retry time.Duration
}

func newEventReader(body io.Reader) *eventReader {
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, maxLineBytes)
	return &eventReader{lines: lines}
}

// next returns the data of the next whole event.
func (r *eventReader) next() ([]byte, error) {
	var data []byte
	for r.lines.Scan() {
		line := r.lines.Bytes()
		field, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch {
		case len(line) == 0 && len(data) > 0:
			return data[:len(data)-1], nil
		case string(field) == "data":
			data = append(append(data, value...), '\n')
		case string(field) == "retry":
			if milliseconds, err := strconv.ParseUint(string(value), 10, 31); err == nil {
				r.retry = time.Duration(milliseconds) * time.Millisecond
			}
		}
	}
	if err := r.lines.Err(); err != nil {
		return nil, err
	}
	return nil, io.ErrUnexpectedEOF
}
