package config

import (
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/url"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/belfry-gateway/belfry/internal/pgurl"
)

// check looks at each setting's value, and at those that depend on each other.
func (l *loader) check(cfg *Config, purpose Purpose) {
	l.checkNumbers(cfg)
	l.checkListeners(cfg)
	l.checkTLS(cfg.TLS)
	l.checkBaseURL("public_url", cfg.PublicURL)
	l.checkChoice("log.level", &cfg.Log.Level, "debug", "info", "warn", "error")
	l.checkChoice("log.format", &cfg.Log.Format, "json", "text")
	l.checkChoice("connections.cap_policy", &cfg.Connections.CapPolicy, CapReject, CapEvict)
	l.checkPostgresURL("postgres.url", cfg.Postgres.URL, purpose != ToCall)
	l.checkRedisURL("redis.url", cfg.Redis.URL)
	l.checkAuthorities("redis.ca_file", cfg.Redis.CAFile)
	if cfg.Limits.EventBytes > cfg.Limits.RequestBytes {
		l.fail("limits.event_bytes", "must not exceed %s, which is %s", bothNames("limits.request_bytes"), formatBytes(cfg.Limits.RequestBytes))
	}
	if cfg.Connections.QueueBytes > cfg.Connections.MemoryBudget {
		l.fail("connections.queue_bytes", "must not exceed %s, which is %s",
			bothNames("connections.memory_budget"), formatBytes(cfg.Connections.MemoryBudget))
	}
	for _, rate := range []*Rate{&cfg.Limits.TenantPublishes, &cfg.Limits.TenantRecipients, &cfg.Limits.ClientRequests} {
		if rate.PerSecond > 0 && rate.Burst == 0 {
			rate.Burst = int(min(max(rate.PerSecond, 1), 1e9))
		}
	}
	l.checkApps(cfg.Apps)
	l.checkEmail(cfg, purpose)
}

// checkNumbers wants every number positive, but for those where 0 has a meaning.
func (l *loader) checkNumbers(cfg *Config) {
	walk(reflect.ValueOf(cfg), "", func(key string, value reflect.Value) {
		var number float64
		switch {
		case value.CanInt():
			number = float64(value.Int())
		case value.CanFloat():
			number = value.Float()
		default:
			return
		}
		zeroAllowed := key == "drain" || strings.HasSuffix(key, ".per_second") || strings.HasSuffix(key, ".burst") ||
			strings.HasSuffix(key, ".after") || strings.HasSuffix(key, ".digest_interval")
		if zeroAllowed && number < 0 {
			l.fail(key, "must not be negative")
		} else if !zeroAllowed && number <= 0 {
			l.fail(key, "must be more than 0")
		}
	})
}

func (l *loader) checkListeners(cfg *Config) {
	l.checkAddress("listen", cfg.Listen)
	l.checkAddress("admin_listen", cfg.AdminListen)
	if cfg.Listen == cfg.AdminListen && !strings.HasSuffix(cfg.Listen, ":0") {
		l.fail("admin_listen", "must differ from %s, since metrics and profiles are not for the public", bothNames("listen"))
	}
}

func (l *loader) checkAddress(key, address string) {
	_, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		l.fail(key, "must be an address with a port, as in :8080 or 127.0.0.1:8080, not %.60q", address)
	}
}

func (l *loader) checkChoice(key string, value *string, choices ...string) {
	if lower := strings.ToLower(*value); slices.Contains(choices, lower) {
		*value = lower
		return
	}
	l.fail(key, "must be one of %s, not %.40q", strings.Join(choices, ", "), *value)
}

func (l *loader) checkTLS(files TLS) {
	switch {
	case files == TLS{}:
	case files.CertFile == "":
		l.fail("tls.cert_file", "is missing, and TLS needs it as well as the key")
	case files.KeyFile == "":
		l.fail("tls.key_file", "is missing, and TLS needs it as well as the certificate")
	case strings.Contains(files.CertFile+files.KeyFile, "-----BEGIN"):
		l.fail("tls.key_file", "and %s must be paths of files, not their content", bothNames("tls.cert_file"))
	default:
		if _, err := tls.LoadX509KeyPair(files.CertFile, files.KeyFile); err != nil {
			l.fail("tls.cert_file", "and its key cannot be loaded: %v", err)
		}
	}
}

func (l *loader) checkAuthorities(key, path string) {
	if path == "" {
		return
	}
	content, err := os.ReadFile(path)
	if err != nil {
		l.fail(key, "cannot be read: %v", err)
	} else if !x509.NewCertPool().AppendCertsFromPEM(content) {
		l.fail(key, "holds no PEM certificate")
	}
}

// checkPostgresURL reads the parameters only of a URL that this process will use,
// since they may name files that only the server has.
func (l *loader) checkPostgresURL(key, text string, used bool) {
	keywordForm := !strings.Contains(text, "://") && strings.Contains(text, "=")
	if !keywordForm {
		l.checkURL(key, text, "postgres://user:password@host:5432/database", "postgres", "postgresql")
	}
	if text != "" && used {
		if _, err := pgurl.Parse(text); err != nil {
			l.fail(key, "cannot be used: %v", err)
		}
	}
}

func (l *loader) checkRedisURL(key, text string) {
	l.checkURL(key, text, "redis://host:6379",
		"redis", "rediss", "redis+sentinel", "rediss+sentinel", "redis+cluster", "rediss+cluster")
	if text != "" && l.parseRedis != nil {
		if err := l.parseRedis(text); err != nil {
			l.fail(key, "%v", err)
		}
	}
}

func (l *loader) checkHTTPURL(key, text string) {
	l.checkURL(key, text, "https://example.com/path", "http", "https")
}

// checkBaseURL is for a URL that users see, with something appended.
func (l *loader) checkBaseURL(key, text string) {
	l.checkHTTPURL(key, text)
	if parsed, err := url.Parse(text); err == nil && (parsed.User != nil || strings.ContainsAny(text, "?#<> ")) {
		l.fail(key, "must have no user, query, fragment or space, since links start with it")
	}
}

// checkURL never quotes the URL or the parser's error, which may hold a password.
func (l *loader) checkURL(key, text, example string, schemes ...string) {
	if text == "" {
		return
	}
	scheme, _, _ := strings.Cut(text, "://")
	if !slices.Contains(schemes, scheme) {
		l.fail(key, "must start with %s://, as in %s", strings.Join(schemes, ":// or "), example)
		return
	}
	web := strings.HasPrefix(scheme, "http")
	if !web && strings.Contains(text, ",") {
		return // A list of hosts is for the database's own client to parse.
	}
	if parsed, err := url.Parse(text); err != nil || web && parsed.Host == "" {
		l.fail(key, "is not a valid URL such as %s; symbols in a password must be percent-encoded", example)
	}
}
