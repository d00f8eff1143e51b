package jetstream

import (
	"context"
	"encoding/hex"
	"errors"
	"regexp"
	"sync"
	"time"

	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/source"
)

const (
	leaseBucket = "belfry_leases"
	// Some accounts demand a size of every stream.
	leaseBucketBytes = 1 << 20
)

var unfitForKey = regexp.MustCompile(`[^\w-]`)

func leaseKey(settings config.NATS) string {
	escape := func(name string) string {
		return unfitForKey.ReplaceAllStringFunc(name, func(symbol string) string { return "=" + hex.EncodeToString([]byte(symbol)) })
	}
	return escape(settings.Stream) + "." + escape(settings.Consumer)
}

// lease is a key that its holder keeps rewriting, and that is empty while free.
// Another replica takes it after seeing it unchanged for the duration, so no
// clocks are compared. Its methods may be called concurrently.
type lease struct {
	key, holder string
	duration    time.Duration

	mu     sync.Mutex
	server *connection
	// revision is the last one written or seen, and since is when.
	revision uint64
	since    time.Time
}

// take makes a missing bucket as durable as the stream is.
func (l *lease) take(ctx context.Context, server *connection, like natsjs.StreamConfig) (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.server = server; server.leases == nil {
		server.leases, err = server.js.KeyValue(ctx, leaseBucket)
		if errors.Is(err, natsjs.ErrBucketNotFound) {
			server.leases, err = server.js.CreateKeyValue(ctx, natsjs.KeyValueConfig{
				Bucket: leaseBucket, Description: "Which replica of Belfry reads each consumer",
				MaxBytes: leaseBucketBytes, Storage: like.Storage, Replicas: like.Replicas,
			})
		}
		if err != nil {
			return server.explain("open the bucket "+leaseBucket, err)
		}
	}
	entry, err := server.leases.Get(ctx, l.key)
	if errors.Is(err, natsjs.ErrKeyNotFound) {
		asked := time.Now()
		revision, err := server.leases.Create(ctx, l.key, []byte(l.holder))
		return l.noteLocked(revision, asked, err)
	}
	if err != nil {
		return server.explain("read the lease", err)
	}
	if entry.Revision() != l.revision {
		l.revision, l.since = entry.Revision(), time.Now()
	}
	if holder := string(entry.Value()); holder != "" && holder != l.holder && time.Since(l.since) < l.duration {
		return source.ErrTaken
	}
	return l.writeLocked(ctx, l.holder)
}

func (l *lease) renew(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.renewLocked(ctx)
}

// confirm asks the server only if the lease may have run out, as after a freeze.
func (l *lease) confirm(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.since) < l.duration {
		return nil
	}
	return l.renewLocked(ctx)
}

// renewLocked is not cancelled, because release needs the revision that it writes.
func (l *lease) renewLocked(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
	defer cancel()
	return l.writeLocked(ctx, l.holder)
}

func (l *lease) release(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, releaseTimeout)
	defer cancel()
	return l.writeLocked(ctx, "")
}

func (l *lease) writeLocked(ctx context.Context, holder string) error {
	asked := time.Now()
	revision, err := l.server.leases.Update(ctx, l.key, []byte(holder), l.revision)
	return l.noteLocked(revision, asked, err)
}

func (l *lease) noteLocked(revision uint64, asked time.Time, err error) error {
	if errors.Is(err, natsjs.ErrKeyExists) || errors.Is(err, natsjs.ErrKeyRevisionMismatch) {
		return source.ErrTaken
	}
	if err == nil {
		l.revision, l.since = revision, asked
	}
	return l.server.explain("write the lease", err)
}
