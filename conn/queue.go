package conn

import (
	"context"
	"sync"
)

// A queue that has grown past this gives its memory back when it empties.
const retainedQueueSlots = 1024

// queue hands items to workers in order, as many at a time as have gathered.
// Whoever pushes keeps it bounded.
type queue[T any] struct {
	ready chan struct{}

	mu    sync.Mutex
	items []T
	taken int
}

func newQueue[T any]() *queue[T] { return &queue[T]{ready: make(chan struct{}, 1)} }

func (q *queue[T]) push(item T) {
	q.mu.Lock()
	if q.taken > 0 && len(q.items) == cap(q.items) {
		q.items, q.taken = q.items[q.taken:], 0
	}
	q.items = append(q.items, item)
	q.mu.Unlock()
	signal(q.ready)
}

// take overwrites batch with up to limit items, without waiting.
func (q *queue[T]) take(batch []T, limit int) []T {
	q.mu.Lock()
	defer q.mu.Unlock()
	next := q.items[q.taken:min(q.taken+limit, len(q.items))]
	batch = append(batch[:0], next...)
	clear(next)
	switch q.taken += len(next); {
	case q.taken < len(q.items):
		signal(q.ready)
	case cap(q.items) > retainedQueueSlots:
		q.items, q.taken = nil, 0
	default:
		q.items, q.taken = q.items[:0], 0
	}
	return batch
}

// serve calls handle with each batch until ctx ends.
func (q *queue[T]) serve(ctx context.Context, limit int, handle func(batch []T)) {
	var batch []T
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-q.ready:
			if batch = q.take(batch, limit); len(batch) > 0 {
				handle(batch)
				clear(batch)
			}
		}
	}
}

// signal wakes whoever waits on a channel of capacity one, now or later.
func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
