package source_test

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/internal/redisclient"
	"github.com/belfry-gateway/belfry/internal/testkit/testenv"
	"github.com/belfry-gateway/belfry/source"
	"github.com/belfry-gateway/belfry/source/redisstream"
)

type stream struct {
	url, key string
	client   *redisclient.Client
}

func newStream(t *testing.T, url, key string) *stream {
	s := &stream{url: url, key: key + rand.Text()}
	s.client = s.connect(t)
	t.Cleanup(func() { s.client.Close() })
	return s
}

func (s *stream) connect(t *testing.T) *redisclient.Client {
	client, err := redisclient.New(config.Redis{URL: s.url, Prefix: "unused:"}, slog.New(slog.DiscardHandler))
	must(t, err)
	return client
}

func (s *stream) open(t *testing.T, limits source.Limits) source.Source {
	opened := redisstream.New(s.connect(t), s.key, "group", limits)
	t.Cleanup(func() { opened.Close() })
	return opened
}

func (s *stream) add(t *testing.T, payloads ...string) {
	_, err := s.client.Commands().TxPipelined(t.Context(), func(pipe redis.Pipeliner) error {
		for _, payload := range payloads {
			pipe.XAdd(t.Context(), &redis.XAddArgs{Stream: s.key, Values: []string{"other", "field", "event", payload}})
		}
		return nil
	})
	must(t, err)
}

func (s *stream) do(t *testing.T, args ...any) {
	t.Helper()
	must(t, s.client.Commands().Do(t.Context(), args...).Err())
}

func TestStream(t *testing.T) {
	t.Parallel()
	url := os.Getenv("BELFRY_TEST_STREAM_URL")
	if url == "" {
		url = testenv.RedisURL(t)
	}
	runSuite(t, func(t *testing.T) log {
		s := newStream(t, url, "belfry_test_")
		t.Cleanup(func() { must(t, s.client.Commands().Del(context.Background(), s.key).Err()) })
		return s
	})
}

func TestStreamInACluster(t *testing.T) {
	t.Parallel()
	url := testenv.StartCluster(t, testenv.RedisOptions{}).URL()
	runSuite(t, func(t *testing.T) log { return newStream(t, url, "orders") })
	for _, key := range []string{"{shop}:orders", "a}b", "{}", "streams "} {
		s := newStream(t, url, key)
		s.add(t, "1")
		expect(t, acquire(t, s.open(t, roomy)), "1")
	}
}

func TestStreamStartsWithWhatAnyConsumerLeftPending(t *testing.T) {
	t.Parallel()
	s := newStream(t, testenv.RedisURL(t), "orders")
	for _, id := range []string{"1", "2", "3"} {
		s.do(t, "XADD", s.key, id+"-0", "event", id)
	}
	s.do(t, "XGROUP", "CREATE", s.key, "group", "0")
	s.do(t, "XREADGROUP", "GROUP", "group", "stranger", "COUNT", 2, "STREAMS", s.key, ">")
	s.do(t, "XTRIM", s.key, "MAXLEN", 2)

	reader := acquire(t, s.open(t, roomy))
	if backlog := expectBacklog(t, reader, 3); backlog.Age < time.Hour {
		t.Errorf("an entry from 1970 is %s old", backlog.Age)
	}
	entries := expect(t, reader, "", "2", "3")
	if !entries[0].Trimmed || entries[1].Trimmed || !entries[1].Redelivered || entries[2].Redelivered {
		t.Errorf("got %+v", entries)
	}
	must(t, reader.Ack(t.Context(), entries))
	expectBacklog(t, reader, 0)
}

func TestStreamGroupIsRecreated(t *testing.T) {
	t.Parallel()
	s := newStream(t, testenv.RedisURL(t), "orders")
	opened := s.open(t, roomy)
	reader := acquire(t, opened)
	s.add(t, "1")
	must(t, reader.Ack(t.Context(), expect(t, reader, "1")))

	s.do(t, "XGROUP", "DESTROY", s.key, "group")
	if _, err := reader.Fetch(t.Context()); !errors.Is(err, source.ErrTaken) {
		t.Fatalf("without its group the reader got %v", err)
	}
	must(t, reader.Release(t.Context()))
	reader = acquire(t, opened)
	s.add(t, "2")
	entries := expect(t, reader, "1", "2")
	if !entries[0].Inherited || entries[1].Inherited {
		t.Errorf("got %+v", entries)
	}

	s.do(t, "DEL", s.key)
	must(t, reader.Release(t.Context()))
	s.add(t, "3")
	expect(t, acquire(t, opened), "3")
}

func TestStreamStartsAtTheLatestOnlyOnce(t *testing.T) {
	t.Parallel()
	s := newStream(t, testenv.RedisURL(t), "orders")
	opened := openBroker(t, "start: latest, stream: "+s.key+", redis_url: '"+s.url+"'", roomy)
	s.add(t, "old")
	must(t, acquire(t, opened).Release(t.Context()))
	s.add(t, "new")
	if entry := expect(t, acquire(t, opened), "new")[0]; entry.Subject != s.key || entry.Inherited {
		t.Errorf("got %+v", entry)
	}
}

func TestStreamEntryWithoutAnEventShowsItsFields(t *testing.T) {
	t.Parallel()
	s := newStream(t, testenv.RedisURL(t), "orders")
	s.do(t, "XADD", s.key, "*", "type", `a"b`, "user", "42")
	entry := expect(t, acquire(t, s.open(t, roomy)), `{"type":"a\"b","user":"42"}`)[0]
	if !strings.Contains(entry.Defect, "no field named event") {
		t.Errorf("the defect is %q", entry.Defect)
	}
}

func TestKeyThatIsNoStreamIsAnError(t *testing.T) {
	t.Parallel()
	s := newStream(t, testenv.RedisURL(t), "orders")
	s.do(t, "SET", s.key, "text")
	if _, err := s.open(t, roomy).Acquire(t.Context()); err == nil || !strings.Contains(err.Error(), "WRONGTYPE") {
		t.Errorf("got %v", err)
	}
}
