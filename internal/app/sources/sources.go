// Package sources opens a source of whichever kind its settings describe.
package sources

import (
	"log/slog"
	"strings"

	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/internal/redisclient"
	"github.com/belfry-gateway/belfry/source"
	"github.com/belfry-gateway/belfry/source/amqp"
	"github.com/belfry-gateway/belfry/source/cdc"
	"github.com/belfry-gateway/belfry/source/jetstream"
	"github.com/belfry-gateway/belfry/source/kafka"
	"github.com/belfry-gateway/belfry/source/outbox"
	"github.com/belfry-gateway/belfry/source/redisstream"
	"github.com/belfry-gateway/belfry/source/sqs"
)

// Open does not wait for a server. Each source has connections of its own, so
// that a blocked read takes none from the fanout.
func Open(cfg *config.Config, settings config.Source, limits source.Limits, log *slog.Logger) (source.Source, error) {
	switch {
	case settings.Kafka != nil:
		return kafka.New(*settings.Kafka, limits, log)
	case settings.NATS != nil:
		return jetstream.New(*settings.NATS, limits, log)
	case settings.AMQP != nil:
		return amqp.New(*settings.AMQP, limits, log)
	case settings.SQS != nil:
		return sqs.New(*settings.SQS, limits, log)
	case settings.CDC != nil:
		return cdc.New(*settings.CDC, limits, log)
	case settings.Stream != "":
		return openStream(cfg, settings, limits, log)
	default:
		return outbox.New(settings.OutboxURL, settings.Table, limits)
	}
}

func openStream(cfg *config.Config, settings config.Source, limits source.Limits, log *slog.Logger) (source.Source, error) {
	server := config.Redis{URL: settings.RedisURL}
	if strings.HasPrefix(server.URL, "rediss") {
		server.CAFile = cfg.Redis.CAFile
	}
	client, err := redisclient.New(server, log)
	if err != nil {
		return nil, err
	}
	stream := redisstream.New(client, settings.Stream, settings.Group, limits)
	if settings.Start == config.StartLatest {
		stream.StartAtLatest()
	}
	return stream, nil
}
