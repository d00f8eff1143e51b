package config

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

const defaultAppKey = "apps." + DefaultApp + "."

// variable is an environment variable and the key that it overrides.
type variable struct{ name, key string }

var variables = []variable{
	{"BELFRY_LISTEN", "listen"},
	{"BELFRY_ADMIN_LISTEN", "admin_listen"},
	{"BELFRY_PUBLIC_URL", "public_url"},
	{"BELFRY_TLS_CERT_FILE", "tls.cert_file"},
	{"BELFRY_TLS_KEY_FILE", "tls.key_file"},
	{"BELFRY_CONSOLE", "console"},
	{"BELFRY_DRAIN", "drain"},
	{"BELFRY_LOG_LEVEL", "log.level"},
	{"BELFRY_LOG_FORMAT", "log.format"},

	{"BELFRY_DATA_DIR", "data_dir"},
	{"BELFRY_POSTGRES_URL", "postgres.url"},
	{"BELFRY_POSTGRES_POOL_SIZE", "postgres.pool_size"},
	{"BELFRY_REDIS_URL", "redis.url"},
	{"BELFRY_REDIS_PREFIX", "redis.prefix"},
	{"BELFRY_REDIS_CA_FILE", "redis.ca_file"},

	{"BELFRY_MAX_CONNECTIONS_PER_USER", "connections.max_per_user"},
	{"BELFRY_CAP_POLICY", "connections.cap_policy"},
	{"BELFRY_MAX_CONNECTIONS_PER_REPLICA", "connections.max_per_replica"},
	{"BELFRY_HEARTBEAT", "connections.heartbeat"},
	{"BELFRY_PONG_TIMEOUT", "connections.pong_timeout"},
	{"BELFRY_WRITE_TIMEOUT", "connections.write_timeout"},
	{"BELFRY_QUEUE_FRAMES", "connections.queue_frames"},
	{"BELFRY_QUEUE_BYTES", "connections.queue_bytes"},
	{"BELFRY_MEMORY_BUDGET", "connections.memory_budget"},

	{"BELFRY_MAX_EVENT_BYTES", "limits.event_bytes"},
	{"BELFRY_MAX_REQUEST_BYTES", "limits.request_bytes"},
	{"BELFRY_MAX_REQUEST_RECIPIENTS", "limits.request_recipients"},
	{"BELFRY_MAX_NESTING", "limits.nesting"},
	{"BELFRY_MAX_HEADER_BYTES", "limits.header_bytes"},
	{"BELFRY_HEADER_TIMEOUT", "limits.header_timeout"},
	{"BELFRY_MAX_CLIENT_MESSAGE_BYTES", "limits.client_message_bytes"},
	{"BELFRY_BODY_BUDGET", "limits.body_budget"},
	{"BELFRY_TENANT_RECIPIENT_RATE", "limits.tenant_recipients.per_second"},
	{"BELFRY_TENANT_RECIPIENT_BURST", "limits.tenant_recipients.burst"},
	{"BELFRY_TENANT_RATE", "limits.tenant_publishes.per_second"},
	{"BELFRY_TENANT_BURST", "limits.tenant_publishes.burst"},
	{"BELFRY_CLIENT_RATE", "limits.client_requests.per_second"},
	{"BELFRY_CLIENT_BURST", "limits.client_requests.burst"},

	{"BELFRY_GROUP_EVENTS", "publish.group_events"},
	{"BELFRY_RETENTION_AGE", "retention.age"},
	{"BELFRY_RETENTION_ITEMS", "retention.items_per_inbox"},

	{"BELFRY_API_KEY", defaultAppKey + "api_keys"},
	{"BELFRY_JWT_SECRET", defaultAppKey + "jwt.secrets"},
	{"BELFRY_JWKS_URL", defaultAppKey + "jwt.jwks_url"},
	{"BELFRY_JWT_ISSUER", defaultAppKey + "jwt.issuer"},
	{"BELFRY_JWT_AUDIENCE", defaultAppKey + "jwt.audience"},
	{"BELFRY_JWT_AUDIENCE_CLAIM", defaultAppKey + "jwt.audience_claim"},
	{"BELFRY_JWT_USER_CLAIM", defaultAppKey + "jwt.user_claim"},
	{"BELFRY_JWT_TENANT_CLAIM", defaultAppKey + "jwt.tenant_claim"},
	{"BELFRY_JWT_COOKIE", defaultAppKey + "jwt.cookie"},
	{"BELFRY_REQUIRE_TENANT", defaultAppKey + "require_tenant"},
	{"BELFRY_ALLOWED_ORIGINS", defaultAppKey + "allowed_origins"},
	{"BELFRY_WEBHOOK_URL", defaultAppKey + "webhook.url"},
	{"BELFRY_WEBHOOK_SECRET", defaultAppKey + "webhook.secrets"},
	{"BELFRY_PUSH_PRIVATE_KEY", defaultAppKey + "push.private_key"},
	{"BELFRY_PUSH_SUBJECT", defaultAppKey + "push.subject"},
	{"BELFRY_PUSH_ALLOWED_ORIGINS", defaultAppKey + "push.allowed_origins"},
	{"BELFRY_WEBHOOK_EVENTS", defaultAppKey + "webhook.events"},
	{"BELFRY_DIGEST_INTERVAL", defaultAppKey + "digest_interval"},
	{"BELFRY_SMTP_URL", defaultAppKey + "email.url"},
	{"BELFRY_SMTP_CA_FILE", defaultAppKey + "email.ca_file"},
	{"BELFRY_SMTP_CONNECTIONS", defaultAppKey + "email.connections"},
	{"BELFRY_EMAIL_FROM", defaultAppKey + "email.from"},
	{"BELFRY_SITE_URL", defaultAppKey + "email.site_url"},
	{"BELFRY_EMAIL_TEMPLATES", defaultAppKey + "email.templates"},
}

func (l *loader) readEnvironment(cfg *Config) {
	l.readSourceVariables(cfg)
	known := []string{streamsVariable, outboxVariable}
	for _, v := range variables {
		known = append(known, v.name)
		if text, set := l.environment[v.name]; set {
			l.override(cfg, v, text)
		}
	}
	// Other names with the prefix are no error: Kubernetes sets BELFRY_PORT and
	// the like for any service called belfry.
	for _, name := range sortedKeys(l.environment) {
		if slices.Contains(known, name) {
			l.warnOfSlips(name, l.environment[name])
		} else if guess := nearest(name, known); guess != "" && strings.HasPrefix(name, "BELFRY_") {
			l.warnings = append(l.warnings, fmt.Sprintf("%s is not a setting; did you mean %s?", name, guess))
		}
	}
}

func (l *loader) override(cfg *Config, v variable, text string) {
	setting := reflect.ValueOf(cfg).Elem()
	path, ofApp := strings.CutPrefix(v.key, defaultAppKey)
	if ofApp {
		if cfg.Apps[DefaultApp] == nil {
			cfg.Apps[DefaultApp] = NewApp(DefaultApp)
		}
		setting = reflect.ValueOf(cfg.Apps[DefaultApp]).Elem()
	}
	for name := range strings.SplitSeq(path, ".") {
		setting = child(setting, name)
	}
	for key := range l.places {
		if strings.HasPrefix(key, v.key+"[") {
			delete(l.places, key)
		}
	}
	l.places[v.key] = place{variable: v.name}
	if err := setFromText(setting, text); err != nil {
		l.fail(v.key, "%v", err)
	}
}
