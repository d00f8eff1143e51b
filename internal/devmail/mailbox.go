// Package devmail is the mailbox of `belfry dev`: it keeps e-mail in memory, shows it, and sends none.
package devmail

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/belfry-gateway/belfry/biz/email"
	"github.com/belfry-gateway/belfry/inbox"
)

// Past either bound the oldest messages go.
const (
	maxMessages = 200
	maxBytes    = 32 << 20
)

type message struct {
	*email.Letter
	Number int
	At     time.Time
	Source string
}

func (m *message) size() int { return len(m.Source) + len(m.Text) + len(m.HTML) }

// Mailbox implements email.Transport. The zero value is empty.
type Mailbox struct {
	mu sync.Mutex
	// messages has the newest first.
	messages        []*message
	bytes, received int
}

// Send keeps a letter.
func (m *Mailbox) Send(_ context.Context, letter *email.Letter) inbox.Result {
	var source strings.Builder
	if _, err := letter.WriteTo(&source); err != nil {
		return inbox.Result{Err: err, Permanent: true}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.received++
	m.messages = slices.Insert(m.messages, 0, &message{Letter: letter, Number: m.received, At: time.Now(), Source: source.String()})
	m.bytes += m.messages[0].size()
	for last := len(m.messages) - 1; last > 0 && (last >= maxMessages || m.bytes > maxBytes); last-- {
		m.bytes -= m.messages[last].size()
		m.messages = slices.Delete(m.messages, last, last+1)
	}
	return inbox.Result{}
}

func (m *Mailbox) list() []*message {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.messages)
}
