package e2e

import (
	"cmp"
	"context"
	"crypto/rand"
	"testing"
	"time"

	"github.com/belfry-gateway/belfry/internal/routine"
	"github.com/belfry-gateway/belfry/internal/testkit/testclient"
	"github.com/belfry-gateway/belfry/internal/testkit/testenv"
	"github.com/belfry-gateway/belfry/internal/testkit/testgateway"
)

func TestMain(m *testing.M) { testgateway.Main(m) }

// patience bounds every wait. It is long because CI machines are busy.
const patience = 90 * time.Second

// Every gateway is configured with these two apps.
var (
	mainApp  = testgateway.NewApp("main")
	otherApp = testgateway.NewApp("other")
)

type settings = testgateway.Settings

// deployment is the gateways that share one store. When the test ends they are
// killed; a data race or a panic in one fails it, and a failure shows their logs.
type deployment struct {
	// ctx ends with the test, or after patience.
	ctx      context.Context
	replicas []*testgateway.Gateway
}

// inBothModes runs body, in parallel, on a single node with SQLite and on two
// replicas with Postgres and Redis.
func inBothModes(t *testing.T, extra settings, body func(t *testing.T, d *deployment)) {
	t.Helper()
	t.Run("single", func(t *testing.T) {
		t.Parallel()
		body(t, startSingle(t, extra))
	})
	t.Run("cluster", func(t *testing.T) {
		t.Parallel()
		body(t, startCluster(t, 2, extra))
	})
}

// startSingle starts one node on SQLite.
func startSingle(t *testing.T, extra settings) *deployment {
	t.Helper()
	return deploy(t, testgateway.Options{Settings: extra})
}

var bothModes = map[string]func(*testing.T, settings) *deployment{
	"single":  startSingle,
	"cluster": func(t *testing.T, extra settings) *deployment { return startCluster(t, 2, extra) },
}

// startCluster starts replicas on a fresh database and Redis prefix, unless
// extra names a "postgres.url" or a "redis.url".
func startCluster(t *testing.T, replicas int, extra settings) *deployment {
	t.Helper()
	shared := clusterSettings(t, extra)
	options := make([]testgateway.Options, replicas)
	for i := range options {
		options[i].Settings = shared
	}
	return deploy(t, options...)
}

// clusterSettings fills in the stores that extra does not name.
func clusterSettings(t *testing.T, extra settings) settings {
	t.Helper()
	filled := settings{"redis.prefix": "e2e-" + rand.Text()[:8] + ":"}.With(extra)
	if filled["postgres.url"] == nil {
		filled["postgres.url"] = testenv.PostgresURL(t)
	}
	if filled["redis.url"] == nil {
		filled["redis.url"] = testenv.RedisURL(t)
	}
	return filled
}

// deploy starts a gateway for each of the options, all at once, as a deploy would.
func deploy(t *testing.T, options ...testgateway.Options) *deployment {
	t.Helper()
	d := &deployment{}
	for _, each := range options {
		gateway := prepareGateway(t, each)
		must(t, gateway.Launch())
		d.replicas = append(d.replicas, gateway)
	}
	for _, gateway := range d.replicas {
		must(t, gateway.AwaitUp())
	}
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	d.ctx = ctx
	return d
}

// prepareGateway returns a gateway that is not yet started.
func prepareGateway(t *testing.T, options testgateway.Options) *testgateway.Gateway {
	t.Helper()
	options.Apps = append([]testclient.App{mainApp, otherApp}, options.Apps...)
	options.Settings = settings{"drain": "200ms"}.With(options.Settings)
	gateway, err := testgateway.New(options)
	must(t, err)
	t.Cleanup(func() {
		defer gateway.Close()
		gateway.Kill()
		if err := gateway.Defects(); err != nil {
			t.Error(err)
		} else if t.Failed() {
			t.Logf("log of the gateway at %s:\n%s", gateway.Addr, gateway.LogTail())
		}
	})
	return gateway
}

// replica counts round the replicas, so that replica(1) is another process in a
// cluster and the same one on a single node.
func (d *deployment) replica(i int) *testgateway.Gateway {
	return d.replicas[i%len(d.replicas)]
}

// backend calls a replica with the main app's key.
func (d *deployment) backend(replica int) testclient.API {
	return mainApp.Backend(d.replica(replica).URL)
}

// client calls a replica with a user's token.
func (d *deployment) client(replica int, user testclient.User) testclient.API {
	return user.Client(d.replica(replica).URL)
}

// publish sends an event of the main app, which must be accepted.
func (d *deployment) publish(t *testing.T, replica int, event any) testclient.Result {
	t.Helper()
	result, err := d.backend(replica).Publish(d.ctx, event)
	must(t, err)
	return result
}

// dial opens a stream that is closed when the test ends.
func (d *deployment) dial(t *testing.T, api testclient.API, transport testclient.Transport, cursor string) *testclient.Stream {
	t.Helper()
	stream, err := api.Dial(d.ctx, transport, cursor)
	must(t, err)
	t.Cleanup(stream.Close)
	return stream
}

// connect opens a stream from now on, and waits until it is synced.
func (d *deployment) connect(t *testing.T, replica int, user testclient.User, transport testclient.Transport) *testclient.Stream {
	t.Helper()
	stream := d.dial(t, d.client(replica, user), transport, "")
	d.await(t, stream, testclient.KindSynced)
	return stream
}

// await skips to the stream's next frame of a kind.
func (d *deployment) await(t *testing.T, stream *testclient.Stream, kind string) testclient.Frame {
	t.Helper()
	frame, err := stream.Await(d.ctx, kind)
	must(t, err)
	return frame
}

// expectEvents requires the stream's next notifications to be these events.
func (d *deployment) expectEvents(t *testing.T, stream *testclient.Stream, ids ...string) {
	t.Helper()
	for _, id := range ids {
		if frame := d.await(t, stream, testclient.KindNotification); frame.Item.EventID != id {
			t.Fatalf("expected event %s, got %s", id, frame.Raw)
		}
	}
}

// metric sums a replica's series that have the labels, written as `name="value"`.
func (d *deployment) metric(t *testing.T, replica int, name string, labels ...string) float64 {
	t.Helper()
	metrics, err := d.replica(replica).Metrics(d.ctx)
	must(t, err)
	return metrics.Sum(name, labels...)
}

// eventually repeats check until it returns nil.
func (d *deployment) eventually(t *testing.T, check func() error) {
	t.Helper()
	var last error
	for {
		err := check()
		if err == nil {
			return
		}
		if d.ctx.Err() == nil {
			last = err // It says more than the deadline does.
		}
		if !routine.Sleep(d.ctx, 50*time.Millisecond) {
			t.Fatalf("gave up waiting: %v", cmp.Or(last, err))
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
