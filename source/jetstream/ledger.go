package jetstream

import (
	"maps"
	"slices"
	"sync"
	"time"
)

// ledger knows which messages may be acknowledged: those before the oldest one
// in hand. That covers messages that were filtered out, and replayed ones, whose
// receipts come only when the server delivers them again. Its methods may be
// called concurrently.
type ledger struct {
	mu sync.Mutex
	// seen is the highest sequence that the reader has come to.
	seen   uint64
	inHand []held
	// receipts has the subject at which to acknowledge each sequence.
	receipts map[uint64]string
}

type held struct {
	sequence  uint64
	published time.Time
}

// note records a message, and reports whether it is both wanted and new.
func (l *ledger) note(message held, receipt string, wanted bool) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if receipt != "" {
		l.receipts[message.sequence] = receipt
	}
	if wanted = wanted && message.sequence > l.seen; wanted {
		l.inHand = append(l.inHand, message)
	}
	l.seen = max(l.seen, message.sequence)
	return wanted
}

// settle lets go of the oldest messages in hand, and returns the receipts that are due, in order.
func (l *ledger) settle(count int) (due []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.inHand = l.inHand[count:]
	for _, sequence := range slices.Sorted(maps.Keys(l.receipts)) {
		if len(l.inHand) > 0 && sequence >= l.inHand[0].sequence {
			break
		}
		due = append(due, l.receipts[sequence])
		delete(l.receipts, sequence)
	}
	return due
}

// age is that of the oldest message in hand.
func (l *ledger) age() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.inHand) == 0 {
		return 0
	}
	return max(time.Since(l.inHand[0].published), 0)
}
