package sqldb

import (
	"context"
	"errors"
	"time"
)

// While events are being published, on any replica, other work takes a third of the time.
const (
	// QuietAfter is how long after the last publish the store counts as idle.
	QuietAfter  = 500 * time.Millisecond
	restPerWork = 2
	// browsingTurns leaves the rest of the read pool to clients that list and catch up.
	browsingTurns = 2
)

var errNoTurn = errors.New("too many support queries are waiting")

// RestAfter is how long to yield to publishers after some work.
func RestAfter(work time.Duration) time.Duration { return restPerWork * min(work, QuietAfter) }

// Browse is Snapshot for support's queries, which give way to everything else: few run at
// a time, and beside publishers a turn rests after each. Its caller does not wait for that rest.
func (c *Client) Browse(ctx context.Context, operation string, work func(Snapshot) error) error {
	c.makeTurns.Do(func() { c.turns = make(chan struct{}, browsingTurns) })
	select {
	case c.turns <- struct{}{}:
	case <-time.After(c.Timeout):
		return Unavailable(errNoTurn)
	case <-ctx.Done():
		return Unavailable(ctx.Err())
	}
	started, publishing := time.Now(), false
	defer func() {
		if publishing {
			time.AfterFunc(RestAfter(time.Since(started)), func() { <-c.turns })
		} else {
			<-c.turns
		}
	}()
	return c.Snapshot(ctx, operation, func(tx Snapshot) error {
		tx.Queue("published_since", IntoValues(&publishing), QuietAfter.Microseconds())
		return work(tx)
	})
}
