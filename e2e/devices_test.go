package e2e

import (
	"context"
	"errors"
	"flag"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/belfry-gateway/belfry/internal/testkit/testclient"
	"github.com/belfry-gateway/belfry/internal/testkit/testhistory"
)

var devicesSeed = flag.Uint64("devices-seed", 1, "the seed of TestDevicesAgreeWithTheInbox")

// Each device builds its inbox from frames, and lists only after a reset.
func TestDevicesAgreeWithTheInbox(t *testing.T) {
	t.Parallel()
	extra := settings{"retention.items_per_inbox": 25, "limits.client_requests.per_second": 0}
	inBothModes(t, extra, func(t *testing.T, d *deployment) {
		t.Logf("-devices-seed=%d", *devicesSeed)
		users := []testclient.User{mainApp.User("ann"), mainApp.User("bob"), mainApp.User("cy")}
		following, stop := context.WithCancel(d.ctx)
		var devices sync.WaitGroup
		defer devices.Wait()
		defer stop()
		mirrors := make([]testclient.Mirror, 3*len(users))
		for i := range mirrors {
			random := rand.New(rand.NewPCG(*devicesSeed, uint64(i)))
			devices.Go(func() {
				if err := d.runDevice(following, users[i%len(users)], &mirrors[i], random); err != nil && following.Err() == nil {
					t.Errorf("device %d: %v", i, err)
				}
			})
		}

		churn := testhistory.Churn{URLs: []string{d.replica(0).URL, d.replica(1).URL}, Users: users, Steps: 120, Seed: *devicesSeed}
		must(t, churn.Run(d.ctx))

		for i := range mirrors {
			d.eventually(t, func() error {
				client := d.client(i, users[i%len(users)])
				listed, err := client.ListAll(d.ctx)
				if err == nil && listed.Version == 0 {
					err = errors.New("nothing has happened to the inbox")
				}
				if err != nil {
					return err
				}
				preferences, err := client.Preferences(d.ctx)
				return errors.Join(err, testhistory.AwaitsNoSnooze(listed), mirrors[i].Compare(listed), mirrors[i].ComparePreferences(preferences))
			})
		}
	})
}

func (d *deployment) runDevice(ctx context.Context, user testclient.User, mirror *testclient.Mirror, random *rand.Rand) error {
	nextLeg := func() testclient.Leg {
		return testclient.Leg{API: d.client(random.IntN(2), user), Transport: testclient.Transports[random.IntN(3)], Frames: 4 + random.IntN(20)}
	}
	return testclient.Follow(ctx, testclient.OldestCursor, nextLeg, func(frame testclient.Frame) error {
		if err := mirror.Apply(frame); err != nil || !mirror.Stale() {
			return err
		}
		listed, listErr := d.client(0, user).ListAll(ctx)
		mirror.Load(listed)
		preferences, err := d.client(0, user).Preferences(ctx)
		mirror.LoadPreferences(preferences)
		return errors.Join(listErr, err)
	})
}
