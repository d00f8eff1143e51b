// Package poll frames a stretch of a stream as the reply to a long poll. It does no I/O.
package poll

import (
	"github.com/belfry-gateway/belfry/conn/frame"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/identity"
)

// The bounds of a reply.
const (
	MaxFrames = 200
	MaxBytes  = 1 << 20
)

const (
	opening = `{"frames":[`
	// reserve is room for a synced frame, a close frame and the reply's end.
	reserve = 1 << 10
)

// Reply gathers frames. The zero Reply is empty; it is not safe for concurrent use.
type Reply struct {
	body   []byte
	frames int
	news   bool
	synced bool
	full   bool
}

// Add takes a frame, or reports that the reply is full. It keeps a place for the
// synced frame that may follow, and takes a first frame of any size.
func (r *Reply) Add(text []byte) bool {
	if r.news && (r.frames >= MaxFrames-1 || len(r.body)+len(text) > MaxBytes-reserve) {
		r.full = true
	}
	if r.full {
		return false
	}
	r.news = true
	r.add(text)
	return true
}

// AddSynced takes a synced frame. It replaces one that stands alone.
func (r *Reply) AddSynced(text []byte) {
	if !r.news {
		r.body, r.frames = r.body[:0], 0
	}
	r.synced = true
	r.add(text)
}

// AddNotice takes a reset or a close frame, which is worth an answer by itself.
func (r *Reply) AddNotice(text []byte) {
	r.news = true
	r.add(text)
}

func (r *Reply) add(text []byte) {
	if r.frames == 0 {
		r.body = append(r.body, opening...)
	} else {
		r.body = append(r.body, ',')
	}
	r.body = append(r.body, text...)
	r.frames++
}

// HasNews reports whether the reply holds a frame other than synced.
func (r *Reply) HasNews() bool { return r.news }

// Synced reports whether the reply holds a synced frame.
func (r *Reply) Synced() bool { return r.synced }

// Finish returns the body, whose cursor is at. The reply is not used again.
func (r *Reply) Finish(hash identity.Hash, at inbox.Position) []byte {
	if r.frames == 0 {
		r.body = append(r.body, opening...)
	}
	return append(frame.AppendCursor(append(r.body, `],"cursor":"`...), hash, at), `"}`...)
}
