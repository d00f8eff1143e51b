// Package redisclient makes the one Redis client of a replica, for a single
// server, Sentinel or a Cluster, as the URL says:
//
//	redis://[user:password@]host[:port][/db]
//	redis+sentinel://[user:password@]host[:port],.../master[/db][?sentinel_username=&sentinel_password=]
//	redis+cluster://[user:password@]host[:port],...
//
// With rediss in place of redis, each uses TLS, and takes the parameters
// tls_server_name and skip_verify.
package redisclient

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/belfry-gateway/belfry/internal/config"
)

const (
	dialTimeout = 2 * time.Second
	// ioTimeout bounds a command whose context has no earlier deadline.
	ioTimeout = 3 * time.Second
)

// Client obeys its contexts' deadlines. It does not repeat a command that
// failed, except that in a Cluster it may try another node. It may be used
// concurrently.
type Client struct {
	redis.UniversalClient
	prefix string
	// sentinels is nil without Sentinel.
	sentinels *sentinels
}

// Check says what is wrong with the settings, without connecting.
func Check(cfg config.Redis) error {
	_, _, err := options(cfg)
	return err
}

// New returns a client, without waiting for a connection.
func New(cfg config.Redis, log *slog.Logger) (*Client, error) {
	t, opts, err := options(cfg)
	if err != nil {
		return nil, err
	}
	routeLibraryLog.Do(func() { redis.SetLogger(libraryLog{log}) })
	c := &Client{prefix: cfg.Prefix}
	if t.topology == sentinel {
		c.sentinels = watchSentinels(t, *opts, log)
		opts.Addrs, opts.Dialer = opts.Addrs[:1], c.sentinels.dial
	}
	c.UniversalClient = redis.NewUniversalClient(opts)
	return c, nil
}

// Close closes the connections, and waits for the client's goroutines.
func (c *Client) Close() error {
	if c.sentinels != nil {
		c.sentinels.close()
	}
	return c.UniversalClient.Close()
}

// Prefix returns what every key and channel starts with.
func (c *Client) Prefix() string { return c.prefix }

// Sharded reports whether one command may touch only one key.
func (c *Client) Sharded() bool {
	_, sharded := c.UniversalClient.(*redis.ClusterClient)
	return sharded
}

// Primary returns a client of the one server that all replicas choose: the
// master, or in a Cluster the master of the prefix's slot. Do not close it.
func (c *Client) Primary(ctx context.Context) (*redis.Client, error) {
	if nodes, sharded := c.UniversalClient.(*redis.ClusterClient); sharded {
		// The library looks for a failover only after its own commands fail.
		nodes.ReloadState(ctx)
		return nodes.MasterForKey(ctx, c.prefix+"primary")
	}
	return c.UniversalClient.(*redis.Client), nil
}

func options(cfg config.Redis) (target, *redis.UniversalOptions, error) {
	t, err := parseURL(cfg.URL)
	if err != nil {
		return t, nil, fmt.Errorf("redis.url %w", err)
	}
	tlsConfig, err := t.tlsConfig(cfg.CAFile)
	if err != nil {
		return t, nil, fmt.Errorf("redis.ca_file: %w", err)
	}
	return t, &redis.UniversalOptions{
		Addrs:         t.addrs,
		DB:            t.db,
		Username:      t.username,
		Password:      t.password,
		IsClusterMode: t.topology == cluster,
		TLSConfig:     tlsConfig,

		// A repeated PUBLISH would deliver a live event twice.
		MaxRetries:            -1,
		DialerRetries:         1,
		DialTimeout:           dialTimeout,
		ReadTimeout:           ioTimeout,
		ContextTimeoutEnabled: true,
		// One pool, so that a health probe vouches for what pipelines use too.
		PipelinePoolSize: -1,

		Protocol:                 2,
		DisableIdentity:          true,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	}, nil
}

// tlsConfig verifies each node under the name by which it is dialled, unless
// the URL gives one for all.
func (t target) tlsConfig(caFile string) (*tls.Config, error) {
	if !t.tls {
		if caFile != "" {
			return nil, errors.New("it is set, but redis.url does not start with rediss, so there would be no TLS")
		}
		return nil, nil
	}
	tlsConfig := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: t.serverName, InsecureSkipVerify: t.skipVerify}
	if caFile == "" {
		return tlsConfig, nil
	}
	authorities, err := os.ReadFile(caFile)
	if err != nil {
		return nil, err
	}
	if tlsConfig.RootCAs, err = x509.SystemCertPool(); err != nil {
		return nil, err
	}
	if !tlsConfig.RootCAs.AppendCertsFromPEM(authorities) {
		return nil, fmt.Errorf("%s holds no PEM certificate", caFile)
	}
	return tlsConfig, nil
}

// go-redis has one logger for the process, which writes plain text by default.
var routeLibraryLog sync.Once

// libraryLog writes at debug level: the client's users report each outage once.
type libraryLog struct{ log *slog.Logger }

func (l libraryLog) Printf(ctx context.Context, format string, args ...any) {
	if l.log.Enabled(ctx, slog.LevelDebug) {
		l.log.DebugContext(ctx, "redis client", "detail", fmt.Sprintf(format, args...))
	}
}
