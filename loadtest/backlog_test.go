package main

import (
	"flag"
	"slices"
	"testing"

	"github.com/belfry-gateway/belfry/internal/testkit/testbroker"
)

var (
	backlogEvents = flag.Int("backlog", 100_000, "events in BenchmarkBacklog's smaller backlog, in whole thousands")
	backlogRounds = flag.Int("backlog.rounds", 3, "rounds of BenchmarkBacklog's rates, of which it reports the medians")
)

const (
	// A map may take a third off a source's rate.
	minMappedShare = 2.0 / 3
	// Four times the backlog may cost maxGrowth times the memory.
	maxGrowth = 1.2
)

// drainedKind is a kind of source, which must reach minShare of the batch route's rate.
type drainedKind struct {
	name     string
	minShare float64
	// open starts what the kind's drains share.
	open func(*testing.B) drainer
}

var drainedKinds = []drainedKind{
	{"stream", 0.8, func(*testing.B) drainer { return drainStream }},
	{"outbox", 0.8, func(*testing.B) drainer { return drainOutbox }},
	{"kafka", 0.8, throughBroker(testbroker.NewKafka)},
	{"cdc", 0.8, throughBroker(testbroker.NewCDC)},
	{"nats", 0.8, throughBroker(testbroker.NewNATS)},
	{"amqp", 0.5, throughBroker(testbroker.NewRabbitMQ)},
}

// BenchmarkBacklog measures each kind of source at its defaults. Run it with
// -benchtime 1x. A pattern such as Backlog/cdc or Backlog/cdc/rate picks a part.
func BenchmarkBacklog(b *testing.B) {
	for _, kind := range drainedKinds {
		b.Run(kind.name, func(b *testing.B) {
			drainSource := kind.open(b)
			b.Run("rate", func(b *testing.B) { compareRates(b, drainSource, kind.minShare) })
			b.Run("memory", func(b *testing.B) { compareMemory(b, drainSource) })
		})
	}
}

// compareRates takes each ratio within a round, because the machine's speed
// drifts. The batch route has one client or four, whichever is faster.
func compareRates(b *testing.B, drainSource drainer, minShare float64) {
	var rates, shares, mappedShares []float64
	for range *backlogRounds {
		http := max(drainHTTP(b, *backlogEvents, 1).rate, drainHTTP(b, *backlogEvents, 4).rate)
		plain, mapped := drainSource(b, plainBacklog(*backlogEvents)), drainSource(b, mappedBacklog(*backlogEvents))
		b.Logf("the batch route: %.0f/s; the source: %v; with a map: %v", http, plain, mapped)
		rates, shares, mappedShares = append(rates, plain.rate), append(shares, plain.rate/http), append(mappedShares, mapped.rate/plain.rate)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(rates), "events/s")
	b.ReportMetric(median(shares), "of-http")
	b.ReportMetric(median(mappedShares), "kept-with-map")
	if share := median(shares); share < minShare {
		b.Errorf("it drains at %.2f of the batch route's rate, want %.2f", share, minShare)
	}
	if share := median(mappedShares); share < minMappedShare {
		b.Errorf("with a map it drains at %.2f of its rate, want %.2f", share, minMappedShare)
	}
}

func compareMemory(b *testing.B, drainSource drainer) {
	small, large := drainSource(b, plainBacklog(*backlogEvents)), drainSource(b, plainBacklog(4**backlogEvents))
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(small.mebibytes, "small-MiB")
	b.ReportMetric(large.mebibytes, "large-MiB")
	if large.mebibytes > maxGrowth*small.mebibytes {
		b.Errorf("its peak RSS grows from %.0f to %.0f MiB with its backlog", small.mebibytes, large.mebibytes)
	}
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
