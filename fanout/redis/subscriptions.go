package redis

import (
	"maps"
	"slices"
	"sync"
)

var alreadySettled = func() chan struct{} {
	settled := make(chan struct{})
	close(settled)
	return settled
}()

// subscriptions is the set of channels that the replica wants, and what Redis
// has yet to be told of it. Its methods may be called concurrently.
type subscriptions struct {
	// changed wakes the session.
	changed chan struct{}

	mu     sync.Mutex
	wanted map[string]struct{}
	// attached is whether a session is passing changes on.
	attached bool
	dirty    []string
	// settled is shared by all who wait for the dirty channels; confirming, by
	// those who wait for the change that Redis is being told.
	settled, confirming chan struct{}
}

func newSubscriptions() *subscriptions {
	return &subscriptions{changed: make(chan struct{}, 1), wanted: map[string]struct{}{}}
}

func (s *subscriptions) add(channels []string) <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, channel := range channels {
		s.wanted[channel] = struct{}{}
	}
	if !s.attached {
		return alreadySettled
	}
	if s.settled == nil {
		s.settled = make(chan struct{})
	}
	s.markLocked(channels)
	return s.settled
}

func (s *subscriptions) remove(channels []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, channel := range channels {
		delete(s.wanted, channel)
	}
	if s.attached {
		s.markLocked(channels)
	}
}

func (s *subscriptions) markLocked(channels []string) {
	s.dirty = append(s.dirty, channels...)
	signal(s.changed)
}

// attach starts over for a connection that has no subscriptions.
func (s *subscriptions) attach() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.attached, s.dirty = true, slices.Collect(maps.Keys(s.wanted))
}

// take returns the change to tell Redis. Only a channel's last state matters,
// and both commands are idempotent, so their order does not.
func (s *subscriptions) take() (subscribe, unsubscribe []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	subscribe = s.dirty[:0]
	for _, channel := range s.dirty {
		if _, wanted := s.wanted[channel]; wanted {
			subscribe = append(subscribe, channel)
		} else {
			unsubscribe = append(unsubscribe, channel)
		}
	}
	s.dirty, s.confirming, s.settled = nil, s.settled, nil
	return subscribe, unsubscribe
}

// confirm releases those who wait for the change last taken.
func (s *subscriptions) confirm() {
	s.mu.Lock()
	defer s.mu.Unlock()
	release(&s.confirming)
}

// detach releases everyone who waits.
func (s *subscriptions) detach() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.attached, s.dirty = false, nil
	release(&s.confirming)
	release(&s.settled)
}

func (s *subscriptions) count() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.wanted)
}

func release(waiters *chan struct{}) {
	if *waiters != nil {
		close(*waiters)
		*waiters = nil
	}
}

func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
