package source_test

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/belfry-gateway/belfry/internal/routine"
	"github.com/belfry-gateway/belfry/internal/testkit/testenv"
	"github.com/belfry-gateway/belfry/source"
)

// startNATSCluster names each of its three servers by its index.
func startNATSCluster(t *testing.T) (servers []*testenv.NATS) {
	var routes []string
	for range 3 {
		port, err := testenv.FreePort()
		must(t, err)
		routes = append(routes, fmt.Sprintf(`"nats://127.0.0.1:%d"`, port))
	}
	for i, route := range routes {
		servers = append(servers, testenv.StartNATS(t, fmt.Sprintf("server_name: \"%d\"\ncluster {name: test, listen: %s, routes: [%s]}",
			i, strings.Replace(route, "nats://", "", 1), strings.Join(routes, ", "))))
	}
	return servers
}

// insist repeats what fails until the servers catch up, as with an election.
func insist(t *testing.T, try func(ctx context.Context) error) {
	t.Helper()
	for deadline := time.Now().Add(2 * patience); ; routine.Sleep(t.Context(), 100*time.Millisecond) {
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		err := try(ctx)
		cancel()
		if err == nil || time.Now().After(deadline) {
			must(t, err)
			return
		}
	}
}

func TestJetStreamClusterLosesTheConsumersLeader(t *testing.T) {
	t.Parallel()
	servers := startNATSCluster(t)
	s := &natsStream{server: servers[0]}
	s.connect(t)
	insist(t, func(ctx context.Context) (err error) {
		s.Stream, err = s.js.CreateStream(ctx, jetstream.StreamConfig{Name: "EVENTS", Subjects: []string{"events.>"}, Replicas: 3})
		return err
	})
	const total = 100
	for i := range total {
		s.add(t, strconv.Itoa(i))
	}
	limits := roomy
	limits.BatchEntries = 10
	opened := openBroker(t, fmt.Sprintf("nats: {url: '%s,%s,%s', stream: EVENTS}", servers[0].URL(), servers[1].URL(), servers[2].URL()), limits)

	stored, kill := 0, func(ctx context.Context) error {
		consumer, err := s.Consumer(ctx, "belfry")
		if err == nil {
			servers[slices.Index([]string{"0", "1", "2"}, consumer.CachedInfo().Cluster.Leader)].Kill()
		}
		return err
	}
	store := func(entries []source.Entry) {
		for _, entry := range entries {
			number, err := strconv.Atoi(string(entry.Payload))
			if must(t, err); number > stored {
				t.Fatalf("got %d before %d", number, stored)
			}
			stored = max(stored, number+1)
		}
	}
	insist(t, func(ctx context.Context) error {
		reader, err := opened.Acquire(ctx)
		if err != nil {
			return err
		}
		defer func() { _ = reader.Release(t.Context()) }() // Its server may be gone.
		for stored < total {
			entries, err := reader.Fetch(ctx)
			if err != nil {
				return err
			}
			if stored >= total/2 && kill != nil {
				if err := kill(ctx); err != nil {
					return err
				}
				// The batch is in hand, and is never stored.
				kill = nil
				return source.ErrTaken
			}
			store(entries)
			if err := reader.Ack(ctx, entries); err != nil {
				return err
			}
		}
		return nil
	})
}
