package testenv

import (
	"context"
	"net"
	"strconv"

	"github.com/redis/go-redis/v9"
)

// RedisOptions shape a server, which never keeps data across a restart.
type RedisOptions struct {
	// Args are more arguments for redis-server.
	Args []string
}

// Redis is a running server. BELFRY_TEST_REDIS_BIN selects the program.
type Redis struct {
	*process
}

var sharedRedis shared[*Redis]

// RedisURL returns a server that the package's tests share. Each of them needs
// a prefix of its own.
func RedisURL(t TB) string {
	t.Helper()
	return sharedRedis.get(t, func() (*Redis, error) { return NewRedis(RedisOptions{}) }).URL()
}

// StartRedis returns a server that the test may break.
func StartRedis(t TB) *Redis {
	t.Helper()
	server, err := NewRedis(RedisOptions{})
	return owned(t, server, err)
}

// NewRedis starts a server.
func NewRedis(options RedisOptions) (*Redis, error) {
	path, err := findBinary("redis-server", "BELFRY_TEST_REDIS_BIN")
	if err != nil {
		return nil, err
	}
	base, err := newProcess(path, false)
	if err != nil {
		return nil, err
	}
	r := &Redis{process: base}
	r.args = append([]string{"--bind", "127.0.0.1", "--port", strconv.Itoa(r.port), "--save", ""}, options.Args...)
	r.probe = func(ctx context.Context) error {
		// go-redis would log each refused dial.
		if err := r.accepts(ctx); err != nil {
			return err
		}
		return r.do(ctx, "PING").Err()
	}
	if err := r.Start(); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// URL returns the server's address as Belfry takes it.
func (r *Redis) URL() string { return "redis://" + r.Addr() }

// Do runs one command, such as FLUSHALL or DBSIZE, on a connection of its own.
func (r *Redis) Do(args ...any) *redis.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), stopTimeout)
	defer cancel()
	return r.do(ctx, args...)
}

func (r *Redis) do(ctx context.Context, args ...any) *redis.Cmd {
	client := redis.NewClient(&redis.Options{
		Addr: r.Addr(), Protocol: 2, MaxRetries: -1, ReadTimeout: stopTimeout, ContextTimeoutEnabled: true,
	})
	defer client.Close()
	return client.Do(ctx, args...)
}

func (p *process) accepts(ctx context.Context) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", p.Addr())
	if err != nil {
		return err
	}
	return conn.Close()
}
