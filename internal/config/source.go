package config

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/identity"
	"github.com/belfry-gateway/belfry/internal/jqmap"
)

const (
	streamsVariable = "BELFRY_STREAMS"
	outboxVariable  = "BELFRY_OUTBOX_URL"
	// outboxName is the name of an outbox source that was given none.
	outboxName   = "outbox"
	maxBatchSize = 4000
)

var (
	tablePattern = regexp.MustCompile(`^([A-Za-z_]\w{0,62}\.)?[A-Za-z_]\w{0,62}$`)
	typePattern  = regexp.MustCompile(`^([A-Za-z0-9._:/-]{1,128}\*?|\*)$`)
)

// Source is a place from which Belfry consumes events. After Load, exactly one
// of Stream, OutboxURL and the brokers is set, and so are Name, App and a stream's RedisURL.
type Source struct {
	// Name is unique. It appears in dead letters, metrics and /readyz.
	Name string `yaml:"name"`
	App  string `yaml:"app"`

	// Stream is a Redis stream's key, which takes no prefix.
	Stream   string `yaml:"stream"`
	RedisURL string `yaml:"redis_url"`
	// Group is the stream's consumer group.
	Group string `yaml:"group"`

	// OutboxURL is the Postgres database that holds Table.
	OutboxURL string `yaml:"outbox_url"`
	// Table is table or schema.table, of letters, digits and underscores.
	Table string `yaml:"table"`

	Kafka *Kafka `yaml:"kafka"`
	NATS  *NATS  `yaml:"nats"`
	AMQP  *AMQP  `yaml:"amqp"`
	SQS   *SQS   `yaml:"sqs"`
	CDC   *CDC   `yaml:"cdc"`

	// Start is where a new group, consumer or slot begins. Load copies it to the broker's section.
	Start string `yaml:"start"`
	// Map is a jq program that turns a message into events.
	Map string `yaml:"map"`

	BatchSize int `yaml:"batch_size"`
	// Types is the filter that Accepts applies.
	Types []string `yaml:"types"`
	// SlowEvent is how long an event may take to be stored before that is logged.
	SlowEvent time.Duration `yaml:"slow_event"`
	Enabled   bool          `yaml:"enabled"`
	// Required makes a broken source fail readiness.
	Required bool `yaml:"required"`
}

// NewSource returns a source with default settings and nothing to read.
func NewSource() Source {
	return Source{Group: "belfry", Table: "belfry_outbox", Start: StartOldest, BatchSize: 2000, SlowEvent: 5 * time.Second, Enabled: true}
}

// Accepts reports whether events of a type are wanted: all are if Types is empty,
// else those that equal an item, or start as one that ends in * does.
func (s Source) Accepts(eventType string) bool {
	return len(s.Types) == 0 || slices.ContainsFunc(s.Types, func(wanted string) bool {
		prefix, open := strings.CutSuffix(wanted, "*")
		return eventType == wanted || open && strings.HasPrefix(eventType, prefix)
	})
}

// readSourceVariables adds to the file's sources.
func (l *loader) readSourceVariables(cfg *Config) {
	add := func(variable string) *Source {
		l.places[item("sources", len(cfg.Sources))] = place{variable: variable}
		cfg.Sources = append(cfg.Sources, NewSource())
		return &cfg.Sources[len(cfg.Sources)-1]
	}
	for _, stream := range splitList(l.environment[streamsVariable]) {
		if !slices.ContainsFunc(cfg.Sources, func(s Source) bool { return s.Stream == stream }) {
			add(streamsVariable).Stream = stream
		}
	}
	url, set := l.environment[outboxVariable]
	if !set {
		return
	}
	i := slices.IndexFunc(cfg.Sources, func(s Source) bool {
		return s.Stream == "" && len(s.brokers()) == 0 && cmp.Or(s.Name, outboxName) == outboxName
	})
	if i < 0 {
		add(outboxVariable).OutboxURL = url
		return
	}
	cfg.Sources[i].OutboxURL = url
	l.places[item("sources", i)+".outbox_url"] = place{variable: outboxVariable}
}

// completeSources fills in what a source takes from other settings.
func (l *loader) completeSources(cfg *Config) {
	app, lent := DefaultApp, false
	if len(cfg.Apps) == 1 {
		app = sortedKeys(cfg.Apps)[0]
	}
	for i := range cfg.Sources {
		source := &cfg.Sources[i]
		for kind := range source.brokers() {
			source.Name = cmp.Or(source.Name, kind)
		}
		source.Name, source.App = cmp.Or(source.Name, source.Stream, outboxName), cmp.Or(source.App, app)
		l.completeStart(item("sources", i), source)
		l.checkRedisURL(item("sources", i)+".redis_url", source.RedisURL)
		if source.Stream != "" && source.RedisURL == "" {
			source.RedisURL, lent = cfg.Redis.URL, true
		}
	}
	// Without Postgres there is no cluster, so the streams were Redis's only use.
	if lent && cfg.Postgres.URL == "" && cfg.DataDir != "" {
		l.checkRedisURL("redis.url", cfg.Redis.URL)
		cfg.Redis.URL = ""
	}
}

func (l *loader) checkSources(cfg *Config, purpose Purpose) {
	runs := purpose == ToServe || purpose == ToDevelop
	for i, source := range cfg.Sources {
		key := item("sources", i)
		switch {
		case len(source.brokers()) > 0:
			l.checkBroker(key, source, runs)
		case source.Stream != "":
			l.checkStream(key, source, runs)
		default:
			l.checkOutbox(key, source, runs)
		}
		if source.Map != "" {
			if err := jqmap.Check(source.Map); err != nil {
				l.fail(key+".map", "does not compile: %v", err)
			}
		}
		if err := identity.CheckName(source.Name); err != nil {
			l.fail(key+".name", "%v", err)
		}
		if source.Name == inbox.SourceWebhook {
			l.fail(key, "has the name %q, which marks the dead letters of webhooks; give it another in the file's sources", source.Name)
		}
		// Without apps, `belfry dev` makes the default one.
		if runs && cfg.Apps[source.App] == nil && (len(cfg.Apps) > 0 || source.App != DefaultApp) {
			l.fail(key+".app", "needs the app %q, which is not configured", source.App)
		}
		if source.BatchSize < 1 || source.BatchSize > maxBatchSize {
			l.fail(key+".batch_size", "must be from 1 to %d", maxBatchSize)
		}
		for j, wanted := range source.Types {
			if !typePattern.MatchString(wanted) {
				l.fail(item(key+".types", j), "must be a type, or the start of one and then *, as in order.*")
			}
		}
		for _, earlier := range cfg.Sources[:i] {
			if earlier.Name == source.Name {
				l.fail(key, "has the name %q, as an earlier source does; give it another", source.Name)
			} else if earlier.Enabled && source.Enabled && (earlier.reads() == source.reads() || earlier.Kafka.overlaps(source.Kafka)) {
				l.fail(key, "would share its events with the source %q; give it another group, consumer, queue, slot or table", earlier.Name)
			}
		}
	}
}

// Kind is stream, outbox, or the name of the source's section, such as kafka.
func (s Source) Kind() string {
	for kind := range s.brokers() {
		return kind
	}
	if s.Stream != "" {
		return "stream"
	}
	return "outbox"
}

func (s Source) reads() string {
	for kind, section := range s.brokers() {
		return kind + ":" + section.reads()
	}
	return strings.Join([]string{s.RedisURL, s.Stream, s.Group, s.OutboxURL, s.Table}, "\x00")
}

func (l *loader) checkStream(key string, source Source, runs bool) {
	if source.OutboxURL != "" || source.Table != NewSource().Table {
		l.fail(key, "has a stream, so it cannot have an outbox_url or a table")
	}
	if source.RedisURL == "" && source.Enabled && runs {
		l.fail(key, "needs a Redis for the stream %q: set %s, or the source's redis_url", source.Stream, bothNames("redis.url"))
	}
	if source.Group == "" {
		l.fail(key+".group", "must not be empty")
	}
}

func (l *loader) checkOutbox(key string, source Source, runs bool) {
	if source.OutboxURL == "" && !l.failed[key+".outbox_url"] && !l.failed[key+".stream"] {
		l.fail(key, "needs a stream or an outbox_url, or a section named kafka, nats, amqp, sqs or cdc")
	}
	if source.RedisURL != "" || source.Group != NewSource().Group {
		l.fail(key, "has no stream, so it cannot have a redis_url or a group")
	}
	l.checkPostgresURL(key+".outbox_url", source.OutboxURL, runs && source.Enabled)
	if !tablePattern.MatchString(source.Table) {
		l.fail(key+".table", "must be table or schema.table, of letters, digits and underscores")
	}
}
