package tasks

import (
	"context"
	"time"

	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
	"github.com/belfry-gateway/belfry/internal/routine"
)

// Long work goes in chunks of one transaction each, whose size counts inboxes.
// While events are being published, on any replica, the chunks are small and
// take a third of the time.
const (
	gentleChunk = 100
	fullChunk   = 1000
	// urgentChunk is for work with a deadline, which takes no rests.
	urgentChunk = 3 * gentleChunk
)

// InChunks does a caller's own work, until there is no more or for about the time given.
func InChunks(ctx context.Context, db *sqldb.Client, budget time.Duration, chunk func(size int64) (more bool, err error)) (done bool, err error) {
	deadline := time.Now().Add(budget)
	for size := int64(gentleChunk); err == nil; {
		started := time.Now()
		if more, err := chunk(size); err != nil || !more {
			return err == nil, err
		}
		if time.Now().After(deadline) {
			break
		}
		size, err = rest(ctx, db, size, time.Since(started))
	}
	return false, err
}

// rest yields to publishers after a chunk, and returns the size of the next.
func rest(ctx context.Context, db *sqldb.Client, size int64, took time.Duration) (int64, error) {
	publishing, err := sqldb.ReadColumn[bool](ctx, db, "published_since", sqldb.QuietAfter.Microseconds())
	switch {
	case err != nil:
		return gentleChunk, err
	case len(publishing) == 0 || !publishing[0]:
		return min(2*size, fullChunk), nil
	case !routine.Sleep(ctx, sqldb.RestAfter(took)):
		return gentleChunk, sqldb.Unavailable(ctx.Err())
	}
	return gentleChunk, nil
}
