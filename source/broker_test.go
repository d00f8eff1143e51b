package source_test

import (
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/belfry-gateway/belfry/internal/app/sources"
	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/internal/testkit/testbroker"
	"github.com/belfry-gateway/belfry/source"
)

// brokerLog puts a broker's log through the suite.
type brokerLog struct{ testbroker.Log }

func newBrokerLog(t *testing.T, broker testbroker.Broker) brokerLog {
	made, err := broker.NewLog(t.Context(), 1)
	must(t, err)
	t.Cleanup(made.Close)
	return brokerLog{made}
}

func (l brokerLog) open(t *testing.T, limits source.Limits) source.Source {
	return openBroker(t, l.Settings(), limits)
}

func (l brokerLog) add(t *testing.T, payloads ...string) {
	messages := make([]testbroker.Message, len(payloads))
	for i, payload := range payloads {
		messages[i] = testbroker.Message{Key: "key", Body: []byte(payload)}
	}
	must(t, l.Send(t.Context(), messages...))
}

// brokerSource may be closed by both a test and its cleanup.
type brokerSource struct {
	source.Source
	limits source.Limits
	close  func() error
}

func (s *brokerSource) Close() error { return s.close() }

// openBroker opens a source from its settings as a user writes them, such as `amqp: {url: …, queue: q}`.
func openBroker(t *testing.T, settings string, limits source.Limits) *brokerSource {
	t.Helper()
	file := filepath.Join(t.TempDir(), "belfry.yaml")
	must(t, os.WriteFile(file, []byte("sources: [{"+settings+"}]"), 0o600))
	cfg, _, err := config.Load(config.Input{File: file, Purpose: config.ToDevelop})
	must(t, err)
	opened, err := sources.Open(cfg, cfg.Sources[0], limits, slog.New(slog.DiscardHandler))
	must(t, err)
	s := &brokerSource{Source: opened, limits: limits, close: sync.OnceValue(opened.Close)}
	t.Cleanup(func() { s.Close() })
	return s
}
