package kafka

import (
	"context"
	"sync"
	"time"
)

const recentAge = 500 * time.Millisecond

// recent lets many lanes share one answer from the broker, or one failure.
type recent[T any] struct {
	mu    sync.Mutex
	at    time.Time
	value T
	err   error
}

func (r *recent[T]) get(ctx context.Context, ask func(context.Context) (T, error)) (T, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.at) < recentAge {
		return r.value, r.err
	}
	asked := time.Now()
	value, err := ask(ctx)
	// A caller that gave up says nothing about the broker.
	if ctx.Err() == nil {
		r.at, r.value, r.err = asked, value, err
	}
	return value, err
}

func (r *recent[T]) forget() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.at = time.Time{}
}
