package source_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"golang.org/x/sync/errgroup"

	"github.com/belfry-gateway/belfry/internal/routine"
	"github.com/belfry-gateway/belfry/internal/testkit/testbroker"
	"github.com/belfry-gateway/belfry/internal/testkit/testenv"
	"github.com/belfry-gateway/belfry/source"
)

var queueKinds = map[string]amqp.Table{
	"classic":               {"x-queue-type": "classic"},
	"classic single active": {"x-queue-type": "classic", "x-single-active-consumer": true},
	"quorum":                {"x-queue-type": "quorum"},
	"quorum single active":  {"x-queue-type": "quorum", "x-single-active-consumer": true},
}

type rabbitQueue struct {
	brokerLog
	queue *testbroker.Queue
}

func newRabbitQueue(t *testing.T, url string, arguments amqp.Table) rabbitQueue {
	queue, err := testbroker.NewQueue(t.Context(), url, arguments)
	must(t, err)
	t.Cleanup(queue.Close)
	return rabbitQueue{brokerLog{queue}, queue}
}

func (q rabbitQueue) openProxied(t *testing.T, limits source.Limits) (source.Source, *testenv.FaultProxy) {
	server, err := amqp.ParseURI(q.queue.URL)
	must(t, err)
	address, err := url.Parse(q.queue.URL)
	must(t, err)
	proxy := testenv.Proxy(t, fmt.Sprintf("%s:%d", server.Host, server.Port))
	// The lease holds whatever the URL says.
	address.Host, address.RawQuery = proxy.Addr(), "heartbeat=600&"+address.RawQuery
	settings := fmt.Sprintf("url: %q, queue: %s", address, q.queue.Name)
	if server.Scheme == "amqps" {
		settings += ", tls: {server_name: " + server.Host + "}"
	}
	return openBroker(t, "amqp: {"+settings+"}", limits), proxy
}

func (q rabbitQueue) openFreezable(t *testing.T, limits source.Limits) (opened source.Source, freeze, thaw func()) {
	opened, proxy := q.openProxied(t, limits)
	return opened, func() { must(t, proxy.Blackhole()) }, func() { must(t, proxy.Restore()) }
}

// TestRabbitMQ has all the tests of its source, so that they share a node.
func TestRabbitMQ(t *testing.T) {
	t.Parallel()
	run := func(name string, test func(t *testing.T)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
	url := os.Getenv("BELFRY_TEST_AMQP_URL")
	if url == "" {
		node := testenv.StartRabbitMQ(t)
		url = node.URL()
		run("access", func(t *testing.T) { testRabbitAccess(t, node) })
	}
	for kind, arguments := range queueKinds {
		run(kind, func(t *testing.T) {
			runSuite(t, func(t *testing.T) log { return newRabbitQueue(t, url, arguments) })
		})
		replicas := 2
		if kind == "quorum" {
			// Nothing makes this kind serve one of two that subscribe at once, so it promises no order.
			replicas = 1
		}
		run(kind+" takeovers", func(t *testing.T) { testRabbitTakeovers(t, newRabbitQueue(t, url, arguments), replicas) })
	}
	run("brief rival", func(t *testing.T) { testRabbitBriefRival(t, newRabbitQueue(t, url, queueKinds["classic"])) })
	for name, test := range map[string]func(*testing.T, rabbitQueue){
		"entry": testRabbitEntry, "stall": testRabbitStall, "prefetch": testRabbitPrefetch, "deleted queue": testRabbitDeletedQueue,
	} {
		run(name, func(t *testing.T) { test(t, newRabbitQueue(t, url, queueKinds["quorum single active"])) })
	}
}

// Replicas ask for the queue at once, and each reader leaves with messages both in hand and prefetched.
func testRabbitTakeovers(t *testing.T, q rabbitQueue, replicas int) {
	limits := roomy
	limits.BatchEntries = 10
	payloads := make([]string, 100)
	for i := range payloads {
		payloads[i] = strconv.Itoa(i)
	}
	q.add(t, payloads...)
	var stored atomic.Int32
	takeTurn := func(ctx context.Context, opened source.Source) error {
		reader, err := opened.Acquire(ctx)
		if err != nil {
			return err
		}
		fetching, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		if entries, err := reader.Fetch(fetching); err == nil {
			for _, entry := range entries {
				if want := strconv.Itoa(int(stored.Add(1)) - 1); string(entry.Payload) != want {
					return errors.Join(fmt.Errorf("got %s, want %s", entry.Payload, want), reader.Release(ctx))
				}
			}
			if err := reader.Ack(ctx, entries); err != nil {
				return err
			}
		}
		return reader.Release(ctx)
	}
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	readers, ctx := errgroup.WithContext(ctx)
	for range replicas {
		opened := q.open(t, limits)
		readers.Go(func() error {
			for int(stored.Load()) < len(payloads) {
				if err := takeTurn(ctx, opened); err != nil && !errors.Is(err, source.ErrTaken) {
					return err
				}
			}
			return nil
		})
	}
	must(t, readers.Wait())
}

// A rival that has left again by the time of the refusal is still no failure.
func testRabbitBriefRival(t *testing.T, q rabbitQueue) {
	conn, err := amqp.Dial(q.queue.URL)
	must(t, err)
	defer conn.Close()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	opened, random := q.open(t, roomy), rand.New(rand.NewPCG(1, 2))
	for range 40 {
		channel, err := conn.Channel()
		must(t, err)
		arrival, stay := time.Duration(random.Int64N(3e6)), time.Duration(random.Int64N(10e6))
		var rival sync.WaitGroup
		rival.Go(func() {
			defer channel.Close()
			routine.Sleep(ctx, arrival)
			if _, err := channel.Consume(q.queue.Name, "", false, true, false, false, nil); err == nil {
				routine.Sleep(ctx, stay)
			}
		})
		reader, err := opened.Acquire(ctx)
		if err == nil {
			err = reader.Release(ctx)
		}
		rival.Wait()
		if !errors.Is(err, source.ErrTaken) {
			must(t, err)
		}
	}
}

func testRabbitEntry(t *testing.T, q rabbitQueue) {
	sent := time.Date(2024, 5, 6, 7, 8, 9, 0, time.UTC)
	must(t, q.queue.Publish(t.Context(),
		amqp.Publishing{Body: []byte("1"), MessageId: "order-7", ContentType: "application/json", Timestamp: sent, Headers: amqp.Table{
			"cloudEvents:type": "a<b", "bytes": []byte("Zoë"), "big": int64(math.MaxInt64), "yes": true, "none": nil, "half": 0.5, "time": sent,
			"price": amqp.Decimal{Scale: 2, Value: 1050}, "nested": amqp.Table{"list": []any{int32(1), []byte("b")}},
		}},
		amqp.Publishing{Body: []byte("2"), MessageId: strings.Repeat("é", 100)},
		amqp.Publishing{Body: []byte("3")}))
	want := map[string]string{
		"content-type": "application/json", "cloudEvents:type": "a<b", "bytes": "Zoë", "big": "9223372036854775807", "yes": "true", "none": "null",
		"half": "0.5", "time": "2024-05-06T07:08:09Z", "price": "10.50", "nested": `{"list":[1,"b"]}`,
	}
	opened := q.open(t, roomy)
	var turns [2][]source.Entry
	for turn := range turns {
		reader := acquire(t, opened)
		turns[turn] = expect(t, reader, "1", "2", "3")
		got := turns[turn][0]
		if !maps.Equal(got.Headers, want) || got.Position != "order-7" || got.Subject != q.queue.Name || got.Anonymous || got.Redelivered != (turn > 0) {
			t.Errorf("got %+v", got)
		}
		if backlog := expectBacklog(t, reader, 3); backlog.Age < time.Hour {
			t.Errorf("the backlog is %+v", backlog)
		}
		must(t, reader.Release(t.Context()))
	}
	if first, again := turns[0][1], turns[1][1]; first.Position != again.Position || len(first.Position) > 48 || first.Anonymous {
		t.Errorf("a long id gave %+v, and then %+v", first, again)
	}
	// It has the same delivery tag both times, as an equal message after it could.
	if first, again := turns[0][2], turns[1][2]; !first.Anonymous || first.Position == again.Position {
		t.Errorf("no id gave %+v, and then %+v", first, again)
	}
}

// A cut connection stands in for the broker's timeout for acknowledgements, which is in minutes.
func testRabbitStall(t *testing.T, q rabbitQueue) {
	limits := roomy
	limits.Lease = 4 * time.Second
	opened, proxy := q.openProxied(t, limits)
	reader := acquire(t, opened)
	if _, holds := reader.Reader.(source.Holder); !holds {
		t.Error("the reader would be given up in an outage")
	}
	q.add(t, "1")
	entries := expect(t, reader, "1")
	routine.Sleep(t.Context(), limits.Lease)
	must(t, reader.Renew(t.Context()))
	proxy.Cut()

	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	if _, err := reader.Fetch(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a stalled reader's turn ends with %v", err)
	}
	must(t, reader.Renew(t.Context()))
	expectFailure(t, reader.Ack(t.Context(), entries), "acknowledge")
	expectFailure(t, reader.Release(t.Context()), "leave the queue")
	_, err := opened.Acquire(t.Context())
	expectFailure(t, err, "connection refused")
	must(t, proxy.Restore())
	expect(t, acquire(t, opened), "1")
}

func testRabbitPrefetch(t *testing.T, q rabbitQueue) {
	q.add(t, "1", "2", "3", "4", "5", "6", "7", "8", "9", "10")
	limits := roomy
	limits.BatchEntries = 2
	reader := acquire(t, q.open(t, limits))
	expect(t, reader, "1", "2", "3", "4", "5", "6")
	expectBacklog(t, reader, 10)
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	if entries, err := reader.Fetch(ctx); err == nil {
		t.Errorf("with three batches in hand the reader was sent %+v", entries)
	}
}

func testRabbitDeletedQueue(t *testing.T, q rabbitQueue) {
	opened := q.open(t, roomy)
	reader := acquire(t, opened)
	q.Close()
	_, err := reader.Fetch(t.Context())
	expectFailure(t, err, "queue is deleted")
	expectFailure(t, reader.Renew(t.Context()), "queue is deleted")
	must(t, reader.Release(t.Context()))
	_, err = opened.Acquire(t.Context())
	expectFailure(t, err, "NOT_FOUND")

	must(t, q.queue.Connected(t.Context(), func(channel *amqp.Channel) error {
		_, err := channel.QueueDeclare(q.queue.Name, true, false, false, false, nil)
		return err
	}))
	q.add(t, "1")
	expect(t, acquire(t, opened), "1")
}

func testRabbitAccess(t *testing.T, node *testenv.RabbitMQ) {
	q := newRabbitQueue(t, node.URL(), nil)
	certFile, keyFile, err := node.Certificate.IssueClient(t.TempDir(), "reader")
	must(t, err)
	open := func(settings string) *brokerSource {
		settings = strings.NewReplacer("PLAIN", node.Addr(), "SECURE", node.TLSAddr, "CA", node.Certificate.CertFile, "CERT", certFile, "KEY", keyFile).Replace(settings)
		return openBroker(t, "amqp: {queue: "+q.queue.Name+", "+settings+"}", roomy)
	}
	for settings, want := range map[string]string{
		"url: 'amqp://reader:hunter2@PLAIN'":       "username or password",
		"url: 'amqp://reader:secret@PLAIN/absent'": "vhost",
		"url: 'amqps://reader:secret@SECURE'":      "unknown authority",
	} {
		expectRefusal(t, open(settings), want)
	}
	for _, settings := range []string{
		"url: 'amqp://reader:secret@PLAIN/%2F'",
		"url: 'amqps://reader:secret@SECURE', tls: {ca_file: 'CA'}",
		"url: 'amqp://SECURE', tls: {ca_file: 'CA', cert_file: 'CERT', key_file: 'KEY'}",
		"url: 'amqps://SECURE?cacertfile=CA&certfile=CERT&keyfile=KEY'",
	} {
		q.add(t, settings)
		reader := acquire(t, open(settings))
		must(t, reader.Ack(t.Context(), expect(t, reader, settings)))
		must(t, reader.Release(t.Context()))
	}
}
