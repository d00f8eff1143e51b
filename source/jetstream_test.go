package source_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/belfry-gateway/belfry/internal/testkit/testbroker"
	"github.com/belfry-gateway/belfry/internal/testkit/testenv"
	"github.com/belfry-gateway/belfry/source"
)

var retentions = []jetstream.RetentionPolicy{jetstream.LimitsPolicy, jetstream.InterestPolicy, jetstream.WorkQueuePolicy}

// natsStream is the stream EVENTS, of the subjects events.>, on a server of its own.
type natsStream struct {
	jetstream.Stream
	server *testenv.NATS
	js     jetstream.JetStream
	// settings are more of the source's.
	settings string
}

func newNATSStream(t *testing.T, retention jetstream.RetentionPolicy, settings string) *natsStream {
	s := &natsStream{server: testenv.StartNATS(t, ""), settings: settings}
	s.connect(t)
	s.create(t, retention)
	return s
}

func (s *natsStream) connect(t *testing.T, options ...nats.Option) {
	conn, err := nats.Connect(s.server.URL(), append(options, nats.NoReconnect(), nats.Timeout(patience))...)
	must(t, err)
	t.Cleanup(conn.Close)
	s.js, err = jetstream.New(conn, jetstream.WithDefaultTimeout(patience))
	must(t, err)
}

func (s *natsStream) create(t *testing.T, retention jetstream.RetentionPolicy) {
	var err error
	s.Stream, err = s.js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "EVENTS", Subjects: []string{"events.>"}, Retention: retention})
	must(t, err)
}

func (s *natsStream) open(t *testing.T, limits source.Limits) source.Source {
	return openBroker(t, fmt.Sprintf("nats: {url: %q, stream: EVENTS, %s}", s.server.URL(), s.settings), limits)
}

func (s *natsStream) add(t *testing.T, payloads ...string) { s.addAt(t, "events.a", payloads...) }

func (s *natsStream) addAt(t *testing.T, subject string, payloads ...string) {
	for _, payload := range payloads {
		_, err := s.js.Publish(t.Context(), subject, []byte(payload))
		must(t, err)
	}
}

func (s *natsStream) isOld() bool {
	return strings.HasPrefix(s.js.Conn().ConnectedServerVersion(), "2.9.")
}

// expectDrained fetches, as a consumer does at all times, until all is acknowledged.
func expectDrained(t *testing.T, reader *heldReader) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	fetched := make(chan []source.Entry, 1)
	go func() {
		entries, _ := reader.Fetch(ctx) // It is cancelled.
		fetched <- entries
	}()
	defer cancel()
	expectBacklog(t, reader, 0)
	cancel()
	if entries := <-fetched; len(entries) > 0 {
		t.Errorf("fetched %+v from a drained log", entries)
	}
}

func TestJetStream(t *testing.T) {
	t.Parallel()
	broker, err := testbroker.NewNATS()
	must(t, err)
	t.Cleanup(broker.Close)
	runSuite(t, func(t *testing.T) log {
		if os.Getenv("BELFRY_TEST_NATS_URL") != "" {
			return stockNATSLog{newBrokerLog(t, broker)}
		}
		return newBrokerLog(t, broker)
	})
}

// stockNATSLog is on a server that may have the default max_payload.
type stockNATSLog struct{ brokerLog }

func (stockNATSLog) maxBytes() int { return 1 << 20 }

func TestJetStreamThatDeletesWhatIsAcknowledged(t *testing.T) {
	t.Parallel()
	for _, retention := range retentions[1:] {
		t.Run(retention.String(), func(t *testing.T) {
			t.Parallel()
			runSuite(t, func(t *testing.T) log { return newNATSStream(t, retention, "") })
		})
	}
}

// Readers come and go at random, with a short AckWait, so that redeliveries mix with new messages.
func TestJetStreamReadersPassOverNothing(t *testing.T) {
	t.Parallel()
	for _, retention := range retentions {
		for _, subjects := range []string{"events.a", "events.a, events.b.*", "events.a, events.b.*, '*.b.c'"} {
			if retention == jetstream.WorkQueuePolicy && subjects != "events.a" {
				continue
			}
			t.Run(retention.String()+" "+subjects, func(t *testing.T) {
				t.Parallel()
				shuffleReaders(t, newNATSStream(t, retention, "subjects: ["+subjects+"]"))
			})
		}
	}
}

func shuffleReaders(t *testing.T, s *natsStream) {
	random := rand.New(rand.NewPCG(13, 0))
	opened := s.open(t, source.Limits{BatchEntries: 7, BatchBytes: 500, EntryBytes: 500, Lease: 300 * time.Millisecond})
	reader := acquire(t, opened)
	const total = 300
	for i := range total {
		subject := "events.a"
		if strings.Contains(s.settings, "events.b") && random.IntN(2) == 0 {
			subject = "events.b.c"
		}
		s.addAt(t, subject, strconv.Itoa(i))
		if random.IntN(3) == 0 {
			s.addAt(t, "events.other", "unwanted")
		}
	}
	identities := map[int]string{}
	var inHand []source.Entry
	for acknowledged, next := 0, -1; acknowledged < total; {
		switch step := random.IntN(10); {
		case step == 0:
			must(t, reader.Release(t.Context()))
			reader, inHand, next = acquire(t, opened), nil, -1
		case step < 4 && len(inHand) > 0:
			count := 1 + random.IntN(len(inHand))
			must(t, reader.Ack(t.Context(), inHand[:count]))
			inHand = inHand[count:]
			acknowledged = max(acknowledged, next-len(inHand))
		case next < total:
			entries, err := reader.Fetch(t.Context())
			must(t, err)
			for _, entry := range entries {
				number, err := strconv.Atoi(string(entry.Payload))
				must(t, err)
				// A reader may start with repeats, and a work queue has let go of some among those.
				if number < next || number > max(next, acknowledged) {
					t.Fatalf("got %d, when %d is next and %d are acknowledged", number, next, acknowledged)
				}
				identity := entry.Position + " " + entry.Scope + " " + entry.Subject
				if earlier, seen := identities[number]; seen && (earlier != identity || !entry.Redelivered) {
					t.Fatalf("%s came again as %+v", earlier, entry)
				}
				identities[number], next, inHand = identity, number+1, append(inHand, entry)
			}
		}
	}
	expectDrained(t, reader)
	insist(t, func(ctx context.Context) error {
		info, err := s.Info(ctx, jetstream.WithSubjectFilter("events.a"))
		if err == nil && info.Config.Retention != jetstream.LimitsPolicy && len(info.State.Subjects) > 0 {
			return fmt.Errorf("the stream still has %v", info.State.Subjects)
		}
		return err
	})
}

func TestJetStreamReaderStopsWhenAnotherClientPulls(t *testing.T) {
	t.Parallel()
	s := newNATSStream(t, jetstream.LimitsPolicy, "")
	opened := s.open(t, roomy)
	reader := acquire(t, opened)
	s.add(t, "1", "2")
	consumer, err := s.Consumer(t.Context(), "belfry")
	must(t, err)
	_, err = consumer.Next()
	must(t, err)

	// The server offers 2, whose acknowledgement would cover 1.
	_, err = reader.Fetch(t.Context())
	expectFailure(t, err, "another client pulls")
	must(t, reader.Release(t.Context()))
	// AckWait is a minute here.
	expect(t, acquire(t, opened), "1", "2")
}

func TestJetStreamStartsAtTheLatestOnlyOnce(t *testing.T) {
	t.Parallel()
	s := newNATSStream(t, jetstream.LimitsPolicy, "start: latest")
	s.add(t, "old")
	opened := s.open(t, roomy)
	reader := acquire(t, opened)
	s.add(t, "1")
	expect(t, reader, "1")

	s.server.Stop()
	_, err := reader.Fetch(t.Context())
	expectFailure(t, err, "closed")
	expectFailure(t, reader.Release(t.Context()), "closed")
	// More often than the client would try by itself.
	for range 70 {
		_, err = opened.Acquire(t.Context())
		expectFailure(t, err, "connect to NATS")
	}
	must(t, s.server.Start())
	s.connect(t)
	s.add(t, "2")
	expect(t, acquire(t, opened), "1", "2")
}

func TestJetStreamEntry(t *testing.T) {
	t.Parallel()
	s := newNATSStream(t, jetstream.LimitsPolicy, "")
	s.add(t, "early")
	opened := s.open(t, roomy)
	reader := acquire(t, opened)
	// It looks like the server's word that nobody answers.
	_, err := s.js.PublishMsg(t.Context(), &nats.Msg{Subject: "events.b", Header: nats.Header{"Status": {"503"}, "ce-type": {"a", "b"}}})
	must(t, err)
	var scope string
	for _, replayed := range []bool{false, true} {
		entries := expect(t, reader, "early", "")
		got := entries[1]
		if !entries[0].Inherited || got.Inherited || got.Redelivered != replayed || got.Position != "2" || got.Subject != "events.b" ||
			fmt.Sprint(got.Headers) != "map[Status:503 ce-type:a, b]" {
			t.Errorf("got %+v", entries)
		}
		if backlog := expectBacklog(t, reader, 2); backlog.Age <= 0 {
			t.Errorf("the backlog is %+v", backlog)
		}
		must(t, reader.Release(t.Context()))
		reader, scope = acquire(t, opened), entries[0].Scope
	}

	expect(t, reader, "early", "")
	must(t, s.js.DeleteStream(t.Context(), "EVENTS"))
	s.create(t, jetstream.LimitsPolicy)
	s.add(t, "early")
	_, err = reader.Fetch(t.Context())
	expectFailure(t, err, "pull messages")
	must(t, reader.Release(t.Context()))
	if again := expect(t, acquire(t, opened), "early")[0]; again.Position != "1" || again.Scope == scope {
		t.Errorf("a new stream's first message passes for the old one's: %+v", again)
	}
}

// The server ends a pull without a word when its bytes are used up exactly.
func TestJetStreamBatchOfEverySize(t *testing.T) {
	t.Parallel()
	s := newNATSStream(t, jetstream.LimitsPolicy, "")
	s.add(t, "1", "2", "3")
	for size := 50; size < 80; size++ {
		s.settings = fmt.Sprintf("consumer: c%d", size)
		expect(t, acquire(t, s.open(t, source.Limits{BatchEntries: 9, BatchBytes: size, EntryBytes: 9, Lease: patience})), "1", "2", "3")
	}
}

func TestJetStreamConsumerThatOthersMade(t *testing.T) {
	t.Parallel()
	s := newNATSStream(t, jetstream.LimitsPolicy, "")
	s.add(t, "old")
	_, err := s.CreateConsumer(t.Context(), jetstream.ConsumerConfig{
		Durable: "belfry", DeliverPolicy: jetstream.DeliverNewPolicy, AckWait: 500 * time.Millisecond,
		MaxAckPending: 3, MaxRequestBatch: 2, MaxRequestMaxBytes: 1000, MaxRequestExpires: 100 * time.Millisecond,
	})
	must(t, err)
	s.add(t, "1", "2", "3", "4")
	opened := s.open(t, roomy)
	reader := acquire(t, opened)
	expect(t, reader, "1", "2", "3")
	must(t, reader.Release(t.Context()))
	s.server.Stop()
	must(t, s.server.Start())
	// The old source's first Acquire could fail, if it had not noticed the restart.
	reader = acquire(t, s.open(t, roomy))
	must(t, reader.Ack(t.Context(), expect(t, reader, "1", "2", "3")))
	must(t, reader.Ack(t.Context(), expect(t, reader, "4")))
	expectDrained(t, reader)
}

func TestJetStreamNamesAnUnsuitableConsumer(t *testing.T) {
	t.Parallel()
	s := newNATSStream(t, jetstream.LimitsPolicy, "subjects: events.a")
	opened := s.open(t, roomy)
	for want, settings := range map[string]nats.ConsumerConfig{
		"is a push consumer":          {DeliverSubject: "elsewhere", AckPolicy: nats.AckAllPolicy},
		"takes no acknowledgements":   {AckPolicy: nats.AckNonePolicy},
		"after 5 deliveries":          {MaxDeliver: 5, AckPolicy: nats.AckAllPolicy},
		"only headers":                {HeadersOnly: true, AckPolicy: nats.AckAllPolicy},
		"deliver policy last":         {DeliverPolicy: nats.DeliverLastPolicy, AckPolicy: nats.AckAllPolicy},
		"after an outage of 1h":       {InactiveThreshold: time.Hour, AckPolicy: nats.AckAllPolicy},
		`has the filter ["events.b"]`: {FilterSubject: "events.b", AckPolicy: nats.AckAllPolicy},
	} {
		js, err := s.js.Conn().JetStream()
		must(t, err)
		settings.Durable = "belfry"
		_, err = js.AddConsumer("EVENTS", &settings)
		must(t, err)
		_, err = opened.Acquire(t.Context())
		expectFailure(t, err, want)
		must(t, s.DeleteConsumer(t.Context(), "belfry"))
	}
	acquire(t, opened)
}

func TestJetStreamNamesWhatItCannotRead(t *testing.T) {
	t.Parallel()
	s := newNATSStream(t, jetstream.WorkQueuePolicy, "")
	refusals := map[string]string{
		"start: latest":                  "cannot have start: latest",
		"subjects: event.a":              `nothing in it can match "event.a"`,
		"subjects: [events.a, events.*]": "must not overlap",
	}
	if s.isOld() {
		refusals["subjects: [events.a, events.b]"] = "need NATS 2.10"
	}
	for settings, want := range refusals {
		s.settings = settings
		_, err := s.open(t, roomy).Acquire(t.Context())
		expectFailure(t, err, want)
	}
	s.settings = ""
	opened := s.open(t, roomy)
	_, err := s.CreateConsumer(t.Context(), jetstream.ConsumerConfig{Durable: "rival"})
	must(t, err)
	_, err = opened.Acquire(t.Context())
	expectFailure(t, err, "workqueue stream")

	must(t, s.js.DeleteStream(t.Context(), "EVENTS"))
	_, err = opened.Acquire(t.Context())
	expectFailure(t, err, "stream not found")
	s.create(t, jetstream.WorkQueuePolicy)
	acquire(t, opened)
}
