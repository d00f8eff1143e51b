package sqlstore

import (
	"context"
	"time"

	"github.com/belfry-gateway/belfry/internal/routine"
)

// Long work goes in chunks of one transaction each. While events are being
// published, on any replica, the chunks are small and take a third of the time.
const (
	gentleChunk = 100
	fullChunk   = 1000
	restPerWork = 2
	// urgentChunk is for work with a deadline, which takes no rests.
	urgentChunk = 3 * gentleChunk
	// rowsPerInbox is about how many rows can be deleted for the cost of changing an inbox.
	rowsPerInbox = 4
	// quietAfter is how long after the last publish the store counts as idle.
	quietAfter = 500 * time.Millisecond
)

// chunkFunc does up to size rows of some work, and says whether there is more.
type chunkFunc func(size int64) (more bool, err error)

// inChunks runs chunks until there are no more, or for about the time given.
func (s *Store) inChunks(ctx context.Context, budget time.Duration, chunk chunkFunc) (done bool, err error) {
	deadline := time.Now().Add(budget)
	for size := int64(gentleChunk); ; {
		started := time.Now()
		if more, err := chunk(size); err != nil || !more {
			return err == nil, err
		}
		took := time.Since(started)
		if time.Now().After(deadline) {
			return false, nil
		}
		busy, err := s.publishing(ctx)
		if err != nil {
			return false, err
		}
		if size = min(2*size, fullChunk); busy {
			size = gentleChunk
			if !routine.Sleep(ctx, restPerWork*min(took, quietAfter)) {
				return false, Unavailable(ctx.Err())
			}
		}
	}
}

func (s *Store) publishing(ctx context.Context) (busy bool, err error) {
	err = s.read(ctx, "pace", func(reader Reader) error {
		return reader.Query("published_since", scanInto(&busy), quietAfter.Microseconds())
	})
	return busy, err
}
