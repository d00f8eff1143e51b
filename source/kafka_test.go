package source_test

import (
	"bytes"
	"net"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/belfry-gateway/belfry/internal/testkit/testbroker"
	"github.com/belfry-gateway/belfry/internal/testkit/testenv"
	"github.com/belfry-gateway/belfry/source"
)

func TestKafka(t *testing.T) {
	t.Parallel()
	runSuite(t, func(t *testing.T) log {
		// Only the stand-in can freeze one client.
		if os.Getenv("BELFRY_TEST_KAFKA_BROKERS") == "" || strings.Contains(t.Name(), "silent") {
			return newKafkaLog(t, 1)
		}
		broker, err := testbroker.NewKafka()
		must(t, err)
		t.Cleanup(broker.Close)
		return newBrokerLog(t, broker)
	})
}

// Kafka 2.4 has no topic ids, and other forms of most requests.
func TestKafkaOfAnOldVersion(t *testing.T) {
	t.Parallel()
	old := kfake.MaxVersions(kversion.V2_4_0())
	runSuite(t, func(t *testing.T) log { return newKafkaLog(t, 1, old) })
	l := newKafkaLog(t, 1, old)
	l.add(t, "old")
	reader := acquire(t, openBroker(t, l.with("start: latest"), roomy))
	l.add(t, "new")
	expect(t, reader, "new")
}

// kafkaLog is a topic on a cluster of its own.
type kafkaLog struct {
	brokerLog
	server *testenv.Kafka
	topic  string
	// gate is locked while the client with the id "freezable" is frozen.
	gate *sync.RWMutex
}

func newKafkaLog(t *testing.T, partitions int, options ...kfake.Opt) kafkaLog {
	gate := new(sync.RWMutex)
	server := testenv.StartKafka(t, append(options, kfake.ListenFn(func(network, address string) (net.Listener, error) {
		listener, err := net.Listen(network, address)
		return gatedListener{listener, gate}, err
	}))...)
	broker, err := testbroker.KafkaOn(server)
	must(t, err)
	t.Cleanup(broker.Close)
	made, err := broker.NewLog(t.Context(), partitions)
	must(t, err)
	return kafkaLog{brokerLog{made}, server, made.(*testbroker.KafkaLog).Topic, gate}
}

// open gives a reader that is not to be frozen a lease that a busy machine cannot outlast.
func (l kafkaLog) open(t *testing.T, limits source.Limits) source.Source {
	limits.Lease = patience
	return l.brokerLog.open(t, limits)
}

// with returns the log's settings and more.
func (l kafkaLog) with(more string) string {
	return strings.TrimSuffix(l.Settings(), "}") + ", " + more + "}"
}

// A proxy cannot freeze a client of Kafka, which goes on to the addresses that the brokers name.
func (l kafkaLog) openFreezable(t *testing.T, limits source.Limits) (opened source.Source, freeze, thaw func()) {
	unlock := func() {}
	t.Cleanup(func() { unlock() })
	return openBroker(t, l.with("client_id: freezable"), limits), func() {
		l.gate.Lock()
		unlock = sync.OnceFunc(l.gate.Unlock)
	}, func() { unlock() }
}

type gatedListener struct {
	net.Listener
	gate *sync.RWMutex
}

func (l gatedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return &gatedConn{Conn: conn, gate: l.gate}, err
}

type gatedConn struct {
	net.Conn
	gate  *sync.RWMutex
	gated atomic.Bool
}

func (c *gatedConn) Read(buffer []byte) (int, error) {
	n, err := c.Conn.Read(buffer)
	if bytes.Contains(buffer[:min(n, 32)], []byte("freezable")) {
		c.gated.Store(true)
	}
	c.pass()
	return n, err
}

func (c *gatedConn) Write(data []byte) (int, error) {
	c.pass()
	return c.Conn.Write(data)
}

func (c *gatedConn) pass() {
	if c.gated.Load() {
		c.gate.RLock()
		defer c.gate.RUnlock()
	}
}
