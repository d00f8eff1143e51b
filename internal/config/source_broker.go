package config

import (
	"cmp"
	"strings"
)

// Where a new group, consumer or slot begins.
const (
	StartOldest = "oldest"
	StartLatest = "latest"
)

// broker is a source's section for one kind of broker.
type broker interface {
	setDefaults()
	// check reads files only if used, since only the server may have them.
	check(l *loader, key string, used bool)
	// reads is equal for two sections that would share their messages.
	reads() string
}

// brokers returns the sections that are set, by their keys.
func (s Source) brokers() map[string]broker {
	sections := map[string]broker{}
	add := func(kind string, set bool, section broker) {
		if set {
			sections[kind] = section
		}
	}
	add("kafka", s.Kafka != nil, s.Kafka)
	add("nats", s.NATS != nil, s.NATS)
	add("amqp", s.AMQP != nil, s.AMQP)
	add("sqs", s.SQS != nil, s.SQS)
	add("cdc", s.CDC != nil, s.CDC)
	return sections
}

func (l *loader) checkBroker(key string, source Source, runs bool) {
	sections, unset := source.brokers(), NewSource()
	kinds := sortedKeys(sections)
	switch {
	case len(kinds) > 1:
		l.fail(key, "has sections for %s; a source reads one broker, so list one for each", strings.Join(kinds, " and "))
	case source.Kafka != nil && source.Group != unset.Group:
		l.fail(key+".group", "belongs in the kafka section")
	case source.Stream != "" || source.RedisURL != "" || source.Group != unset.Group || source.OutboxURL != "" || source.Table != unset.Table:
		l.fail(key, "has a %s section, so it cannot have a stream, redis_url, group, outbox_url or table beside it", kinds[0])
	default:
		sections[kinds[0]].check(l, join(key, kinds[0]), runs && source.Enabled)
	}
}

// completeStart takes start from beside a broker's section or from within it.
func (l *loader) completeStart(key string, source *Source) {
	start := &source.Start
	switch {
	case source.Kafka != nil:
		start = &source.Kafka.Start
	case source.NATS != nil:
		start = &source.NATS.Start
	case source.CDC != nil:
		start = &source.CDC.Start
	}
	// Kafka's own tools say earliest.
	if *start = cmp.Or(*start, source.Start); strings.EqualFold(*start, "earliest") {
		*start = StartOldest
	}
	l.checkChoice(key+".start", start, StartOldest, StartLatest)
	if *start == StartLatest && (source.AMQP != nil || source.SQS != nil || source.OutboxURL != "") {
		l.fail(key+".start", "cannot be latest for a queue or an outbox, which has no position to start from; empty it instead")
	}
	source.Start = *start
}
