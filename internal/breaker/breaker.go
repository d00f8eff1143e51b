// Package breaker spares a destination that keeps failing, or has asked for a pause.
package breaker

import (
	"net/http"
	"strconv"
	"sync"
	"time"
)

const (
	// FailuresToOpen is how many failures in a row open a breaker.
	FailuresToOpen = 5
	// TrialInterval is the time between the attempts that an open breaker admits.
	TrialInterval = 5 * time.Second

	longestAskedPause = time.Hour
)

// Breaker stands before one destination. Once open, it admits one trial in each
// TrialInterval, until an attempt succeeds. The zero value is closed, and its
// methods may be called concurrently.
type Breaker struct {
	mu        sync.Mutex
	failures  int
	cause     error
	nextTrial time.Time
}

// Admit returns nil, or the last failure and the time until the next trial.
func (b *Breaker) Admit() (wait time.Duration, cause error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.failures < FailuresToOpen {
		return 0, nil
	}
	if wait = time.Until(b.nextTrial); wait > 0 {
		return wait, b.cause
	}
	b.nextTrial = time.Now().Add(TrialInterval)
	return 0, nil
}

// Failed puts the next trial off for as long as the destination has asked.
func (b *Breaker) Failed(cause error, asked time.Duration) (opened bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.cause = cause
	b.failures++
	if opened = b.failures == FailuresToOpen; opened || asked > TrialInterval {
		b.nextTrial = time.Now().Add(max(TrialInterval, asked))
	}
	return opened
}

// Succeeded is for any answer that shows the destination to be alive, a refusal too.
func (b *Breaker) Succeeded() (closed bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	closed, b.failures = b.failures >= FailuresToOpen, 0
	return closed
}

// RetryAfter reads that header, as seconds or as a date on the destination's own
// clock. The result is from 0 to an hour.
func RetryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	// Past its range ParseUint gives the largest number, and 0 for what is no number.
	seconds, _ := strconv.ParseUint(value, 10, 32)
	pause := time.Duration(seconds) * time.Second
	if at, err := http.ParseTime(value); err == nil {
		now, err := http.ParseTime(header.Get("Date"))
		if err != nil {
			now = time.Now()
		}
		pause = at.Sub(now)
	}
	return min(max(pause, 0), longestAskedPause)
}
