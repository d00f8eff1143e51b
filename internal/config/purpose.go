package config

import (
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/belfry-gateway/belfry/internal/origin"
)

// DevDataDir is where `belfry dev` keeps its data unless told otherwise.
const DevDataDir = ".belfry"

// fit checks that the settings suffice for the purpose.
func (l *loader) fit(cfg *Config, purpose Purpose) {
	switch purpose {
	case ToServe:
		l.needStorage(cfg)
		l.needCredentials(cfg)
	case ToDevelop:
		l.confine(cfg)
		l.keepMail(cfg)
	case ToMigrate:
		if (cfg.DataDir == "") == (cfg.Postgres.URL == "") {
			l.fail("postgres.url", "or %s must name the database to migrate, and only one of them", bothNames("data_dir"))
		}
	case ToCall:
	}
}

func (l *loader) needStorage(cfg *Config) {
	postgres, redis := cfg.Postgres.URL != "", cfg.Redis.URL != ""
	switch {
	case cfg.DataDir != "" && postgres:
		l.fail("data_dir", "selects a single node, and %s a cluster; set only one", bothNames("postgres.url"))
	case cfg.DataDir != "" && redis:
		l.fail("data_dir", "selects a single node, which uses %s only to read streams; set only one", bothNames("redis.url"))
	case cfg.DataDir != "":
	case postgres && !redis:
		l.fail("redis.url", "is missing; a cluster needs Redis as well as Postgres")
	case redis && !postgres:
		l.fail("postgres.url", "is missing; a cluster needs Postgres as well as Redis")
	case !postgres && !l.failed["postgres.url"] && !l.failed["data_dir"]:
		l.problems = append(l.problems, "no storage is set: give BELFRY_POSTGRES_URL and BELFRY_REDIS_URL for a cluster, "+
			"or BELFRY_DATA_DIR for a single node")
	}
}

func (l *loader) needCredentials(cfg *Config) {
	if len(cfg.Apps) == 0 && !l.failed["apps"] {
		l.problems = append(l.problems, "no credentials are set: give BELFRY_API_KEY and BELFRY_JWT_SECRET (or BELFRY_JWKS_URL), "+
			"or list apps in a file; `belfry dev` needs none")
	}
	for _, name := range sortedKeys(cfg.Apps) {
		app, key := cfg.Apps[name], "apps."+name
		backends, clients := len(app.APIKeys) > 0, len(app.JWT.Secrets) > 0 || app.JWT.JWKSURL != ""
		switch {
		case l.failed[key+".api_keys"] || l.failed[key+".jwt.secrets"] || l.failed[key+".jwt.jwks_url"]:
		case !backends && !clients:
			l.fail(key, "has no credentials: set %s, %s or %s",
				bothNames(key+".api_keys"), bothNames(key+".jwt.secrets"), bothNames(key+".jwt.jwks_url"))
		case !backends:
			l.warn(key+".api_keys", "is not set, so no backend can call this app over HTTP")
		case !clients:
			l.warn(key+".jwt.secrets", "is not set, nor is a JWKS URL, so no client token is accepted")
		}
		l.warnIfShort(key+".api_keys", app.APIKeys, 16)
		l.warnIfShort(key+".jwt.secrets", app.JWT.Secrets, 32)
		if slices.ContainsFunc(app.Webhook.Secrets, isWeakWebhookSecret) {
			l.warn(key+".webhook.secrets", "has a key of fewer than %d bytes, which can be guessed; %s", advisedWebhookBytes, webhookSecretRecipe)
		}
		if slices.Contains(app.AllowedOrigins, origin.Any) {
			l.fail(key+".allowed_origins", "must not hold a bare *; list the origins, as in https://*.example.com")
		}
	}
}

func (l *loader) warnIfShort(key string, secrets []string, advised int) {
	if slices.ContainsFunc(secrets, func(secret string) bool { return secret != "" && len(secret) < advised }) {
		l.warn(key, "has a value of fewer than %d characters, which can be guessed; `openssl rand -hex 32` makes a good one", advised)
	}
}

// confine keeps `belfry dev`, which gives a token to whoever asks, away from the
// network and from shared storage.
func (l *loader) confine(cfg *Config) {
	cfg.Listen = l.onLoopback("listen", cfg.Listen)
	cfg.AdminListen = l.onLoopback("admin_listen", cfg.AdminListen)
	for _, unused := range []struct {
		key   string
		value *string
	}{
		{"postgres.url", &cfg.Postgres.URL},
		{"redis.url", &cfg.Redis.URL},
	} {
		if *unused.value != "" {
			l.warn(unused.key, "is ignored: `belfry dev` always stores in its data directory")
			*unused.value = ""
		}
	}
}

func (l *loader) onLoopback(key, address string) string {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return address // check reports it.
	}
	if host == "" {
		return net.JoinHostPort("127.0.0.1", port)
	}
	if !IsLoopback(host) {
		l.fail(key, "is %q, but `belfry dev` listens on loopback only; use 127.0.0.1:%s, or `belfry serve`", address, port)
	}
	return address
}

// IsLoopback reports whether a host name or address means this machine alone.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}
