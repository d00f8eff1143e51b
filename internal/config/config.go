// Package config loads and checks every setting before it is used.
package config

import "time"

// DefaultApp is the app that the environment configures.
const DefaultApp = "default"

// Config is every setting. Nobody changes it after Load.
type Config struct {
	Listen      string `yaml:"listen"`
	AdminListen string `yaml:"admin_listen"`
	TLS         TLS    `yaml:"tls"`
	// Console serves the operator console on the public listener.
	Console bool `yaml:"console"`
	// PublicURL is where users reach Listen. Links to Belfry start with it.
	PublicURL string `yaml:"public_url"`
	// Drain is the time over which a shutdown spreads its closes.
	Drain time.Duration `yaml:"drain"`
	Log   Log           `yaml:"log"`

	// DataDir selects a single node on SQLite, in place of Postgres and Redis.
	DataDir  string   `yaml:"data_dir"`
	Postgres Postgres `yaml:"postgres"`
	Redis    Redis    `yaml:"redis"`

	Connections Connections `yaml:"connections"`
	Limits      Limits      `yaml:"limits"`
	Publish     Publish     `yaml:"publish"`
	Retention   Retention   `yaml:"retention"`

	Apps    map[string]*App `yaml:"apps"`
	Sources []Source        `yaml:"sources"`
}

// TLS turns on HTTPS for the public listener.
type TLS struct {
	CertFile string `yaml:"cert_file"`
	KeyFile  string `yaml:"key_file"`
}

// Log shapes the log, which goes to standard error.
type Log struct {
	// Level is debug, info, warn or error.
	Level string `yaml:"level"`
	// Format is json or text.
	Format string `yaml:"format"`
}

// Postgres is the store of a cluster.
type Postgres struct {
	URL string `yaml:"url"`
	// PoolSize bounds each of the two pools: one for writes, one for reads.
	PoolSize int `yaml:"pool_size"`
}

// Redis carries fanout and presence in a cluster.
type Redis struct {
	URL    string `yaml:"url"`
	Prefix string `yaml:"prefix"`
	// CAFile adds certificate authorities for TLS.
	CAFile string `yaml:"ca_file"`
}

// The policies for a user who is at the cap.
const (
	CapReject = "reject"
	CapEvict  = "evict"
)

// Connections governs open streams.
type Connections struct {
	MaxPerUser    int           `yaml:"max_per_user"`
	CapPolicy     string        `yaml:"cap_policy"`
	MaxPerReplica int           `yaml:"max_per_replica"`
	Heartbeat     time.Duration `yaml:"heartbeat"`
	PongTimeout   time.Duration `yaml:"pong_timeout"`
	WriteTimeout  time.Duration `yaml:"write_timeout"`
	QueueFrames   int           `yaml:"queue_frames"`
	QueueBytes    Bytes         `yaml:"queue_bytes"`
	// MemoryBudget bounds the queues of all connections together.
	MemoryBudget Bytes `yaml:"memory_budget"`
}

// Limits bound what callers send.
type Limits struct {
	EventBytes         Bytes         `yaml:"event_bytes"`
	RequestBytes       Bytes         `yaml:"request_bytes"`
	RequestRecipients  int           `yaml:"request_recipients"`
	Nesting            int           `yaml:"nesting"`
	HeaderBytes        Bytes         `yaml:"header_bytes"`
	HeaderTimeout      time.Duration `yaml:"header_timeout"`
	ClientMessageBytes Bytes         `yaml:"client_message_bytes"`
	// BodyBudget bounds a replica's request bodies and unsent replies together.
	BodyBudget Bytes `yaml:"body_budget"`
	// TenantRecipients limits named recipients per tenant, on each replica.
	TenantRecipients Rate `yaml:"tenant_recipients"`
	// TenantPublishes limits events per tenant, on each replica.
	TenantPublishes Rate `yaml:"tenant_publishes"`
	// ClientRequests limits requests per client identity, on each replica.
	ClientRequests Rate `yaml:"client_requests"`
}

// Rate is a token bucket. A PerSecond of 0 turns it off.
type Rate struct {
	PerSecond float64 `yaml:"per_second"`
	Burst     int     `yaml:"burst"`
}

// Publish tunes group commit.
type Publish struct {
	// GroupEvents is the most events in one transaction.
	GroupEvents int `yaml:"group_events"`
}

// Retention bounds what the store keeps.
type Retention struct {
	Age           time.Duration `yaml:"age"`
	ItemsPerInbox int           `yaml:"items_per_inbox"`
}

// App is one product that publishes through Belfry.
type App struct {
	// Name is the app's key in Config.Apps.
	Name           string   `yaml:"-"`
	APIKeys        []string `yaml:"api_keys"`
	JWT            JWT      `yaml:"jwt"`
	RequireTenant  bool     `yaml:"require_tenant"`
	AllowedOrigins []string `yaml:"allowed_origins"`
	Webhook        Webhook  `yaml:"webhook"`
	Push           Push     `yaml:"push"`
	// DigestInterval is the least time between two digests by one channel for one user.
	DigestInterval time.Duration `yaml:"digest_interval"`
	Email          Email         `yaml:"email"`
	// Categories are those that the app declares. An event may also have any other.
	Categories map[string]Category `yaml:"categories"`
	// Grants has the names and scopes of those APIKeys that are not plain, by key.
	Grants map[string]Grant `yaml:"-"`
}

// JWT says which client tokens an app accepts.
type JWT struct {
	// Secrets verify HS256, HS384 and HS512. The first one signs in `belfry token`.
	Secrets       []string `yaml:"secrets"`
	JWKSURL       string   `yaml:"jwks_url"`
	Issuer        string   `yaml:"issuer"`
	Audience      string   `yaml:"audience"`
	AudienceClaim string   `yaml:"audience_claim"`
	UserClaim     string   `yaml:"user_claim"`
	TenantClaim   string   `yaml:"tenant_claim"`
	// Cookie names a cookie that may hold the token.
	Cookie string `yaml:"cookie"`
}

// Webhook is where an app's escalations go.
type Webhook struct {
	URL     string   `yaml:"url"`
	Secrets []string `yaml:"secrets"`
	// Events are the state webhooks to post.
	Events []string `yaml:"events"`
}

// Bytes is a size, written as a number of bytes or with a unit, as in 64KiB.
type Bytes int

// The units of Bytes.
const (
	KiB Bytes = 1 << 10
	MiB Bytes = 1 << 20
	GiB Bytes = 1 << 30
)
