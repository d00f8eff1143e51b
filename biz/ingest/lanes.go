package ingest

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/belfry-gateway/belfry/internal/routine"
	"github.com/belfry-gateway/belfry/source"
)

var errRevoked = errors.New("the broker has dealt the lane to another replica")

// runLanes takes a turn on every lane that this replica is dealt, side by side.
func (c *Consumer) runLanes(ctx context.Context, lanes source.Lanes) {
	var turns sync.WaitGroup
	defer turns.Wait()
	failures, pauses := make(chan error, 1), newBackOff()
	for ctx.Err() == nil {
		var err error
		select {
		case err = <-failures:
		default:
			var t *turn
			if t, err = c.begin(ctx); err == nil {
				turns.Go(func() { t.takeLane(ctx, failures) })
				continue
			}
		}
		pause := c.pauseAfter(ctx, err, pauses)
		if !errors.Is(err, source.ErrTaken) {
			// A lane that failed can be had again at once, and would fail again at once.
			routine.Sleep(ctx, pause)
			continue
		}
		select {
		case <-ctx.Done():
		case <-lanes.Dealt():
		case <-time.After(pause):
		}
	}
}

func (t *turn) takeLane(running context.Context, failures chan<- error) {
	err := t.work(running)
	if !errors.Is(err, errRevoked) && !errors.Is(err, source.ErrTaken) {
		select {
		case failures <- err:
		default: // One failure is enough to pause for.
		}
	}
	t.release(running, err)
}
