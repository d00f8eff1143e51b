package announce

import (
	"context"
	"log/slog"
	"slices"
	"sync"

	"github.com/belfry-gateway/belfry/internal/routine"
)

// stage hands what has gathered to one goroutine, and is bounded by bytes.
type stage struct {
	send    func([]announcement)
	arrived chan struct{}
	tasks   *routine.Group

	mu    sync.Mutex
	queue []announcement
	size  int
}

func startStage(log *slog.Logger, send func([]announcement)) *stage {
	s := &stage{send: send, arrived: make(chan struct{}, 1), tasks: routine.NewGroup(log)}
	s.tasks.Loop("announce", s.run)
	return s
}

func (s *stage) add(next announcement) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.queue) > 0 && next.size > 0 && s.size+next.size > stageBytes {
		return false
	}
	s.queue = append(s.queue, next)
	s.size += next.size
	select {
	case s.arrived <- struct{}{}:
	default:
	}
	return true
}

// take returns at least one announcement, unless there is none, and no more
// than a subscriber of Redis should get at once.
func (s *stage) take() []announcement {
	s.mu.Lock()
	defer s.mu.Unlock()
	count, size := 0, 0
	for count < len(s.queue) && size < maxFrameBytes {
		size += s.queue[count].size
		count++
	}
	batch := slices.Clone(s.queue[:count])
	s.queue = slices.Delete(s.queue, 0, count)
	s.size -= size
	return batch
}

func (s *stage) run(ctx context.Context) {
	for stopping := false; !stopping; {
		select {
		case <-s.arrived:
		case <-ctx.Done():
			stopping = true
		}
		for batch := s.take(); len(batch) > 0; batch = s.take() {
			s.send(batch)
		}
	}
}

func (s *stage) stop() { s.tasks.Stop() }
