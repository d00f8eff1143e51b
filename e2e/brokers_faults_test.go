package e2e

import (
	"sync"
	"testing"
	"time"

	"github.com/belfry-gateway/belfry/internal/routine"
	"github.com/belfry-gateway/belfry/internal/testkit/testbroker"
)

// faultedBroker is a kind of broker, and what sets its run apart.
type faultedBroker struct {
	name  string
	start func() (testbroker.Broker, error)
	// fullMessages is the size of the run with -sources.full.
	fullMessages int
	// dealsLanes says that replicas share the work, so one joins and leaves too.
	dealsLanes bool
}

var faultedBrokers = []faultedBroker{
	{name: "kafka", start: testbroker.NewKafka, fullMessages: 100_000, dealsLanes: true},
	{name: "sqs", start: testbroker.NewSQS, fullMessages: 5000},
	{name: "cdc", start: testbroker.NewCDC, fullMessages: 100_000},
	{name: "nats", start: testbroker.NewNATS, fullMessages: 100_000},
	{name: "amqp", start: testbroker.NewRabbitMQ, fullMessages: 100_000},
}

// TestBrokersSurviveFaults requires each message to be stored once, and in order for its user.
func TestBrokersSurviveFaults(t *testing.T) {
	t.Parallel()
	// A small run mostly waits out leases, so the kinds run side by side whatever -parallel is.
	var runs sync.WaitGroup
	for _, kind := range faultedBrokers {
		runs.Go(func() { t.Run(kind.name, kind.survivesFaults) })
		if *fullSources {
			runs.Wait()
		}
	}
	runs.Wait()
}

func (kind faultedBroker) survivesFaults(t *testing.T) {
	size, outage := runSize{messages: 1400, users: 20, batch: 20, waves: 7}, 3*time.Second
	if *fullSources {
		size.messages, size.users, size.batch, outage = kind.fullMessages, 1000, 2000, time.Minute
	}
	if kind.dealsLanes {
		size.waves += 2
	}
	r := startFaultRun(t, kind, size)

	for range 2 {
		reader := r.sendHeldWave(0, 1)
		r.replica(reader).Kill()
		r.drain("the reader was killed")
		must(t, r.replica(reader).Start())
	}

	frozen := r.sendHeldWave(0, 1)
	r.replica(frozen).Freeze()
	r.drain("the reader was frozen")
	r.sendHeldWave(1 - frozen)
	r.replica(frozen).Thaw()
	r.drain("the frozen reader woke")

	if kind.dealsLanes {
		r.sendHeldWave(0, 1)
		third := r.addReplica()
		r.awaitReader(t, third)
		r.drain("a third replica joined")
		r.sendHeldWave(third)
		must(t, r.replica(third).Stop())
		r.drain("the third replica left")
	}

	r.sendHeldWave(0, 1)
	must(t, r.broker.Restart())
	r.drain("the broker was restarted")

	r.sendHeldWave(0, 1)
	r.postgres.Stop()
	r.sendWave()
	routine.Sleep(r.ctx, outage)
	must(t, r.postgres.Start())
	r.drain("Postgres was away for " + outage.String())

	r.expectAllOnceAndInOrder()
}
