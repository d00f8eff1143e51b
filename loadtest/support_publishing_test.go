package main

import (
	"context"
	"flag"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/belfry-gateway/belfry/loadtest/internal/bench"
	"github.com/belfry-gateway/belfry/loadtest/internal/crowd"
	"github.com/belfry-gateway/belfry/loadtest/internal/system"
)

var supportBaseline = flag.String("support.baseline", "", "a Belfry binary that keeps no history, for BenchmarkSupport/publish-cost")

const (
	supportWindow     = time.Second
	supportPublishers = 64
	supportUsers      = 2000
	// supportReaders is twice the read pool.
	supportReaders = 16
	// Two loads that compete only for the CPU keep shares of their own rates that add up to 1.
	minSharesTogether = 0.9
	maxPublishCost    = 1.05
)

// publishFor returns the events a second of one window.
func publishFor(ctx context.Context, feed *crowd.Feed, batch int) (float64, error) {
	before, started := feed.Accepted(), time.Now()
	window, cancel := context.WithTimeout(ctx, supportWindow)
	defer cancel()
	err := feed.Run(ctx, crowd.Pace{Publishers: max(4, supportPublishers/batch), Batch: batch}, window.Done())
	return float64(feed.Accepted()-before) / time.Since(started).Seconds(), err
}

// readFor returns the views a second of one window.
func readFor(ctx context.Context, store filledStore) (float64, error) {
	var read atomic.Int64
	var readers errgroup.Group
	started := time.Now()
	for range supportReaders {
		readers.Go(func() (err error) {
			for err == nil && time.Since(started) < supportWindow {
				err = store.request(ctx, views[read.Add(1)%int64(len(views))])
			}
			return err
		})
	}
	err := readers.Wait()
	return float64(read.Load()) / time.Since(started).Seconds(), err
}

func benchmarkBesidePublishing(b *testing.B) {
	store := fillStore(b, *supportEvents/bench.GrowthFactor)
	// The new events go to another tenant, so that the views stay as they are.
	feed := store.Feed(supportUsers, 256)
	feed.Protocol = system.NewBelfryProtocol(system.App, "busy")
	var publishShares, readShares, sums []float64
	for range *supportRounds {
		publishedAlone, err := publishFor(b.Context(), feed, 1)
		must(b, err)
		readAlone, err := readFor(b.Context(), store)
		must(b, err)
		var published, read float64
		var both errgroup.Group
		both.Go(func() (err error) { published, err = publishFor(b.Context(), feed, 1); return err })
		both.Go(func() (err error) { read, err = readFor(b.Context(), store); return err })
		must(b, both.Wait())
		publishShares, readShares = append(publishShares, published/publishedAlone), append(readShares, read/readAlone)
		sums = append(sums, published/publishedAlone+read/readAlone)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(publishShares), "publishing-kept")
	b.ReportMetric(median(readShares), "reading-kept")
	b.ReportMetric(median(sums), "together")
	if sum := median(sums); sum < minSharesTogether {
		b.Errorf("publishing and reading keep %.2f of their rates between them, want %.2f", sum, minSharesTogether)
	}
}

func benchmarkPublishCost(b *testing.B) {
	if *supportBaseline == "" {
		b.Skip("it needs -support.baseline")
	}
	for name, setup := range map[string]system.Setup{"postgres": {}, "sqlite": {SingleNode: true}} {
		b.Run(name+"/single", func(b *testing.B) { comparePublishing(b, setup, 1) })
		b.Run(name+"/batch", func(b *testing.B) { comparePublishing(b, setup, 100) })
	}
}

// comparePublishing has the baseline and this checkout take turns, and takes each ratio within a round.
func comparePublishing(b *testing.B, setup system.Setup, batch int) {
	var gateways [2]*system.System
	var feeds [2]*crowd.Feed
	for i, binary := range []string{*supportBaseline, ""} {
		setup.Binary = binary
		gateway, err := setup.Start(system.Belfry, 1)
		must(b, err)
		defer func() { must(b, gateway.Close()) }()
		gateways[i], feeds[i] = gateway, gateway.Feed(supportUsers, 256)
		_, err = publishFor(b.Context(), feeds[i], batch)
		must(b, err)
	}
	var times, costs []float64
	for round := range *supportRounds {
		var rate, cpu [2]float64
		for _, i := range []int{round % 2, 1 - round%2} {
			before, err := gateways[i].Usage(b.Context())
			must(b, err)
			accepted := feeds[i].Accepted()
			rate[i], err = publishFor(b.Context(), feeds[i], batch)
			must(b, err)
			after, err := gateways[i].Usage(b.Context())
			must(b, err)
			cpu[i] = (after.CPU - before.CPU).Seconds() / float64(feeds[i].Accepted()-accepted)
		}
		times, costs = append(times, rate[0]/rate[1]), append(costs, cpu[1]/cpu[0])
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(times), "time/baseline")
	b.ReportMetric(median(costs), "cpu/baseline")
	if worst := max(median(times), median(costs)); worst > maxPublishCost {
		b.Errorf("a publish takes %.3f times the baseline's time, and %.3f times its CPU", median(times), median(costs))
	}
}
