package outbox

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/belfry-gateway/belfry/source"
)

const (
	// Past countLimit rows, the span of the ids stands in for a count.
	countLimit   = 20_000
	maxSightings = 512
)

type extent struct{ lowest, highest, rows int64 }

func (t *Table) measure(ctx context.Context, limit int) (found extent, err error) {
	err = t.query(ctx, func(rows pgx.Rows) error { return rows.Scan(&found.lowest, &found.highest, &found.rows) }, t.sql.backlog, limit)
	return found, t.explain("measure", err)
}

func (r *reader) Backlog(ctx context.Context) (source.Backlog, error) {
	found, err := r.table.measure(ctx, countLimit)
	if err != nil {
		return source.Backlog{}, err
	}
	if found.rows == countLimit {
		found.rows = found.highest - found.lowest + 1
	}
	return source.Backlog{Entries: found.rows, Age: r.table.sightings.age(found, time.Now())}, nil
}

// sightings date rows, which have no time of their own, by when an id at least
// as high was first seen. They are in order of both.
type sightings []sighting

type sighting struct {
	highest int64
	at      time.Time
}

func (s *sightings) age(found extent, now time.Time) time.Duration {
	seen := slices.DeleteFunc(*s, func(earlier sighting) bool {
		return found.rows == 0 || earlier.highest < found.lowest || earlier.highest > found.highest
	})
	if len(seen) == maxSightings {
		for i := range maxSightings / 2 {
			seen[i] = seen[2*i]
		}
		seen = seen[:maxSightings/2]
	}
	if len(seen) == 0 || seen[len(seen)-1].highest < found.highest {
		seen = append(seen, sighting{found.highest, now})
	}
	*s = seen
	return now.Sub(seen[0].at)
}
