package sqldb

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
)

// pacedDatabase answers only whether events are being published.
type pacedDatabase struct {
	Database
	publishing bool
}

type pacedSnapshot struct {
	Snapshot
	publishing bool
}

func (d pacedDatabase) Snapshot(_ context.Context, work func(Snapshot) error) error {
	return work(pacedSnapshot{publishing: d.publishing})
}

func (s pacedSnapshot) Queue(_ string, each func(Row) error, _ ...any) { _ = each(s) }

func (s pacedSnapshot) Scan(fields ...any) error {
	*fields[0].(*bool) = s.publishing
	return nil
}

func TestSupportQueriesTakeTurnsAndRestBesidePublishers(t *testing.T) {
	const each = 10 * time.Millisecond
	for name, test := range map[string]struct {
		publishing bool
		timeout    time.Duration
		took       time.Duration
		refused    int
	}{
		"idle":       {false, time.Second, 3 * each, 0},
		"publishing": {true, time.Second, 7 * each, 0},
		"crowded":    {true, 5 * each, 5 * each, 2},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				client := &Client{Database: pacedDatabase{publishing: test.publishing}, Timeout: test.timeout, Metrics: NewMetrics(nil)}
				started, results, refused := time.Now(), make([]error, 3*browsingTurns), 0
				var queries sync.WaitGroup
				for i := range results {
					queries.Go(func() {
						results[i] = client.Browse(t.Context(), "search", func(Snapshot) error { time.Sleep(each); return nil })
					})
				}
				queries.Wait()
				for _, err := range results {
					if errors.Is(err, inbox.ErrUnavailable) {
						refused++
					}
				}
				if took := time.Since(started); took != test.took || refused != test.refused {
					t.Errorf("they took %s, and %d were refused; want %s and %d", took, refused, test.took, test.refused)
				}
			})
		})
	}
}
