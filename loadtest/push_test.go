package main

import (
	"context"
	"encoding/pem"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/belfry-gateway/belfry/internal/pushkey"
	"github.com/belfry-gateway/belfry/internal/testkit/testgateway"
	"github.com/belfry-gateway/belfry/internal/testkit/testpush"
	"github.com/belfry-gateway/belfry/loadtest/internal/system"
)

var pushCount = flag.Int("pushes", 50_000, "pushes in BenchmarkPush's larger backlog")

const (
	pushAnswerTime = 100 * time.Millisecond
	minPushRate    = 1000
)

// BenchmarkPush pushes one event to many users, after doing so for a quarter as
// many on another gateway. Run it with -benchtime 1x.
func BenchmarkPush(b *testing.B) {
	small, large := drainPushes(b, *pushCount/4), drainPushes(b, *pushCount)
	b.Logf("%d pushes: %v; %d pushes: %v", *pushCount/4, small, *pushCount, large)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(large.rate, "pushes/s")
	b.ReportMetric(small.mebibytes, "small-MiB")
	b.ReportMetric(large.mebibytes, "large-MiB")
	if large.rate < minPushRate {
		b.Errorf("it sends %.0f pushes a second, want %d", large.rate, minPushRate)
	}
	if large.mebibytes > maxGrowth*small.mebibytes {
		b.Errorf("its peak RSS grows from %.0f to %.0f MiB with its backlog", small.mebibytes, large.mebibytes)
	}
}

// slowPushService speaks HTTP/2 over TLS, as vendors' do. An endpoint's path is its user's number.
type slowPushService struct {
	*httptest.Server
	got               []atomic.Bool
	reached, repeated atomic.Int64
}

func startSlowPushService(b *testing.B, users int) *slowPushService {
	s := &slowPushService{got: make([]atomic.Bool, users)}
	s.Server = httptest.NewUnstartedServer(s)
	s.EnableHTTP2 = true
	s.StartTLS()
	b.Cleanup(s.Close)
	authority := filepath.Join(b.TempDir(), "ca.pem")
	must(b, os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}), 0o600))
	b.Setenv("SSL_CERT_FILE", authority)
	return s
}

func (s *slowPushService) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	user, err := strconv.Atoi(request.URL.Path[1:])
	if size, _ := io.Copy(io.Discard, request.Body); err != nil || size == 0 {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	time.Sleep(pushAnswerTime)
	if s.got[user].Swap(true) {
		s.repeated.Add(1)
	} else {
		s.reached.Add(1)
	}
	w.WriteHeader(http.StatusCreated)
}

// subscribeAll stands in for a request by each user, which would take longer than the pushes.
func subscribeAll(ctx context.Context, gateway *system.System, origin string, users int) error {
	point, err := pushkey.Decode(testpush.PublicKey)
	if err != nil {
		return err
	}
	return gateway.SQL(ctx, fmt.Sprintf(`
		INSERT INTO belfry_heads (name, tag, floor_tag) SELECT '%s' || i, 1, 1 FROM generate_series(0, %d) AS i;
		INSERT INTO belfry_subscriptions (inbox, subscribed_at, digest, owner, endpoint, public_key, auth)
		SELECT id, 1, random, random, convert_to('%s/' || split_part(name, ':', 4), 'UTF8'), '\x%x', random
		FROM (SELECT id, name, decode(md5(name), 'hex') AS random FROM belfry_heads) heads`,
		system.App.Name+":7:default:", users-1, origin, point))
}

// drainPushes times a new gateway, on new stores, from the publish until the service has answered the last push.
func drainPushes(b *testing.B, users int) drain {
	ctx, cancel := context.WithTimeout(b.Context(), drainTimeout)
	defer cancel()
	service := startSlowPushService(b, users)
	gateway, err := system.StartBelfry(system.Belfry, 1, testgateway.Settings{"apps." + system.App.Name + ".push": map[string]any{
		"private_key": testpush.PrivateKey, "subject": testpush.Subject, "allowed_origins": []string{service.URL},
	}})
	must(b, err)
	b.Cleanup(func() { _ = gateway.Close() }) // It is closed already, unless the benchmark has failed.
	must(b, subscribeAll(ctx, gateway, service.URL, users))

	before, err := gateway.Usage(ctx)
	must(b, err)
	started := time.Now()
	_, err = gateway.Backend().Publish(ctx, fmt.Sprintf(
		`{"type":"t","everyone":true,"title":"Hello","body":"%0256d","escalate":[{"after":"0s","via":"push"}]}`, 0))
	must(b, err)
	must(b, until(func(context.Context) (bool, error) { return service.reached.Load() == int64(users), nil })(ctx))
	took := time.Since(started)
	after, err := gateway.Usage(ctx)
	must(b, err)
	must(b, gateway.Close())
	if repeated := service.repeated.Load(); repeated > 0 {
		b.Errorf("%d pushes were repeated", repeated)
	}
	return drain{
		rate:      float64(users) / took.Seconds(),
		mebibytes: float64(after.PeakRSS) / (1 << 20),
		cpu:       (after.CPU - before.CPU) / time.Duration(users),
	}
}
