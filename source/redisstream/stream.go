// Package redisstream reads a Redis stream through a consumer group. It needs
// Redis 6.2, and touches no key but the stream.
package redisstream

import (
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/belfry-gateway/belfry/internal/redisclient"
	"github.com/belfry-gateway/belfry/source"
)

const callTimeout = 3 * time.Second

//go:embed lua
var scripts embed.FS

var (
	acquireScript = load("acquire")
	renewScript   = load("renew")
	releaseScript = load("release")
	fetchScript   = load("fetch")
	ackScript     = load("ack")
	backlogScript = load("backlog")
)

func load(name string) *redis.Script {
	common, commonErr := scripts.ReadFile("lua/common.lua")
	body, bodyErr := scripts.ReadFile("lua/" + name + ".lua")
	if err := errors.Join(commonErr, bodyErr); err != nil {
		panic(err)
	}
	return redis.NewScript(string(common) + string(body))
}

// Stream is a source.Source.
type Stream struct {
	client     *redisclient.Client
	key, group string
	limits     source.Limits
	// holder outlasts a reader, so that a lease that could not be released
	// does not keep its own replica waiting.
	holder string
	// start is the id after which a new group begins.
	start string
}

// New returns the stream at key, which takes no prefix. It owns the client.
func New(client *redisclient.Client, key, group string, limits source.Limits) *Stream {
	return &Stream{client: client, key: key, group: group, limits: limits, holder: rand.Text(), start: "0"}
}

// StartAtLatest has a group that is made anew skip what the stream holds. Call it before Acquire.
func (s *Stream) StartAtLatest() { s.start = "$" }

// Acquire implements source.Source.
func (s *Stream) Acquire(ctx context.Context) (source.Reader, error) {
	asking, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if err := s.client.Adapt(asking); err != nil {
		return nil, explain("find the master", err)
	}
	ids, err := s.run(ctx, acquireScript, s.limits.Lease.Milliseconds(), s.start).StringSlice()
	if err != nil {
		return nil, explain("take the lease", err)
	}
	return &reader{stream: s, cursor: "0-0", delivered: parseID(ids[0]), inherited: parseID(ids[1])}, nil
}

// Close implements source.Source.
func (s *Stream) Close() error { return s.client.Close() }

func (s *Stream) run(ctx context.Context, script *redis.Script, args ...any) *redis.Cmd {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return script.Run(ctx, s.client.Commands(), []string{s.key}, append([]any{s.group, s.holder}, args...)...)
}

// explain relies on each script's answering nil when the lease is not ours.
func explain(action string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, redis.Nil):
		return source.ErrTaken
	}
	return fmt.Errorf("%s in Redis: %w", action, err)
}
