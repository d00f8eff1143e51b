package source_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/belfry-gateway/belfry/internal/routine"
	"github.com/belfry-gateway/belfry/internal/testkit/testenv"
	"github.com/belfry-gateway/belfry/source"
)

func TestKafkaReadsWhatKcatWrites(t *testing.T) {
	t.Parallel()
	l := newKafkaLog(t, 1)
	reader, long := acquire(t, l.open(t, roomy)), `"`+strings.Repeat("é", 500)+`"`
	for _, codec := range []string{"none", "gzip", "snappy", "lz4", "zstd"} {
		kcat := exec.CommandContext(t.Context(), testenv.Program(t, "kcat"), "-F", "/dev/null", "-P", "-b", l.server.Addrs()[0], "-t", l.topic,
			"-z", codec, "-K", ":", "-Z", "-H", "ce_type=first", "-H", "ce_type="+codec, "-X", "message.timeout.ms=30000")
		kcat.Stdin = strings.NewReader("zoë:" + long + "\ngone:\n")
		if output, err := kcat.CombinedOutput(); err != nil {
			t.Fatalf("kcat: %v: %s", err, output)
		}
		got := expect(t, reader, long, "")
		if got[0].Key != "zoë" || got[0].Subject != l.topic || !maps.Equal(got[0].Headers, map[string]string{"ce_type": codec}) || got[0].Tombstone || !got[1].Tombstone {
			t.Errorf("with %s, got %.100v", codec, got)
		}
	}
	produce(t, l.producer(t), 0, "")
	if expect(t, reader, "")[0].Tombstone {
		t.Error("an empty value passes for a tombstone")
	}
}

func TestKafkaReadsOnlyCommittedTransactions(t *testing.T) {
	t.Parallel()
	l := newKafkaLog(t, 1)
	reader, producer := acquire(t, l.open(t, roomy)), l.producer(t, kgo.TransactionalID("test"))
	for _, commit := range []kgo.TransactionEndTry{kgo.TryAbort, kgo.TryCommit, kgo.TryAbort} {
		must(t, producer.BeginTransaction())
		produce(t, producer, 0, fmt.Sprint(commit))
		must(t, producer.EndTransaction(t.Context(), commit))
	}
	entries := expect(t, reader, "true")
	if backlog, err := reader.Backlog(t.Context()); err != nil || backlog.Entries == 0 {
		t.Errorf("the backlog is %+v, %v", backlog, err)
	}
	must(t, reader.Ack(t.Context(), entries))
	expectBacklog(t, reader, 0)
	l.add(t, "next")
	expect(t, reader, "next")
}

func TestKafkaPassesABatchThatExplodes(t *testing.T) {
	t.Parallel()
	l := newKafkaLog(t, 1)
	reader := acquire(t, l.open(t, roomy))
	producer := l.producer(t, kgo.WithCompressor(explosive{}))
	produce(t, producer, 0, strings.Repeat("x", 100))
	l.add(t, "next")
	entries := expect(t, reader, "", "next")
	if !strings.Contains(entries[0].Defect, "offsets 0 to 0 holds more than 128 MiB") {
		t.Errorf("got %+v", entries[0])
	}
	must(t, reader.Ack(t.Context(), entries))
	expectBacklog(t, reader, 0)
}

// explosive writes a Snappy block that says it holds 1 GiB.
type explosive struct{}

func (explosive) Compress(*bytes.Buffer, []byte, ...kgo.CompressFlag) ([]byte, kgo.CompressionCodecType) {
	return append(binary.AppendUvarint(nil, 1<<30), 0, 'x'), kgo.CodecSnappy
}

func TestKafkaWithTLSAndSASL(t *testing.T) {
	t.Parallel()
	certificate, err := testenv.NewCertificate(t.TempDir())
	must(t, err)
	pair, err := tls.LoadX509KeyPair(certificate.CertFile, certificate.KeyFile)
	must(t, err)
	mechanisms := []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"}
	options := []kfake.Opt{kfake.EnableSASL(), kfake.SeedTopics(1, "events"), kfake.TLS(&tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: tls.RequireAnyClientCert})}
	for _, mechanism := range mechanisms {
		options = append(options, kfake.Superuser(mechanism, mechanism, "hunter2"))
	}
	server := testenv.StartKafka(t, options...)
	open := func(t *testing.T, more string) source.Source {
		return openBroker(t, fmt.Sprintf("kafka: {brokers: '%s', topics: events, %s}", server.Addrs()[0], more), roomy)
	}
	producer, err := kgo.NewClient(kgo.SeedBrokers(server.Addrs()...), kgo.DefaultProduceTopic("events"),
		kgo.DialTLSConfig(&tls.Config{RootCAs: certificate.ClientConfig().RootCAs, Certificates: []tls.Certificate{pair}}),
		kgo.SASL(plain.Auth{User: "PLAIN", Pass: "hunter2"}.AsMechanism()))
	must(t, err)
	defer producer.Close()
	produce(t, producer, 0, "1")

	secure := fmt.Sprintf("tls: {ca_file: %q, cert_file: %[1]q, key_file: %q}", certificate.CertFile, certificate.KeyFile)
	for _, mechanism := range mechanisms {
		login := fmt.Sprintf("group: %s, sasl: {mechanism: %[1]s, username: %[1]s, password: hunter2}, ", mechanism)
		expect(t, acquire(t, open(t, login+secure)), "1")
	}
	for cause, settings := range map[string]string{
		"unknown authority": "tls: true",
		"TLS":               "group: g",
		"SASL":              secure,
		"sasl.password":     "sasl: {username: PLAIN, password: hunter22}, " + secure,
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			expectDown(t, open(t, settings), cause)
		})
	}
}

func TestKafkaNamesWhatKeepsItFromReading(t *testing.T) {
	t.Parallel()
	t.Run("a missing topic", func(t *testing.T) {
		l := newKafkaLog(t, 1)
		opened := openBroker(t, strings.Replace(l.with("start: latest"), "topics: [", "topics: [later, ", 1), roomy)
		expectDown(t, opened, `topic "later": UNKNOWN_TOPIC`)
		l.add(t, "1")
		expect(t, reacquire(t, opened), "1")
		must(t, l.server.Cluster().CreateTopic("later", 1, nil))
		produce(t, l.producer(t, kgo.DefaultProduceTopic("later")), 0, "2")
		expect(t, reacquire(t, opened), "2")
	})
	t.Run("a session that is too short", func(t *testing.T) {
		expectDown(t, newKafkaLog(t, 1, kfake.GroupMinSessionTimeout(2*patience)).open(t, roomy), "must allow a session of 1m0s")
	})
	t.Run("no right to the group", func(t *testing.T) {
		l := newKafkaLog(t, 1)
		refusal := l.server.Cluster().Fault(kfake.Fault{Group: l.topic, Err: kerr.GroupAuthorizationFailed, Count: -1})
		opened := l.open(t, roomy)
		expectDown(t, opened, "GROUP_AUTHORIZATION_FAILED")
		refusal.Remove()
		reacquire(t, opened)
	})
	t.Run("no right to read", func(t *testing.T) {
		l := newKafkaLog(t, 1)
		l.server.Cluster().Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Err: kerr.TopicAuthorizationFailed, Count: -1})
		_, err := acquire(t, l.open(t, roomy)).Fetch(t.Context())
		expectError(t, err, "TOPIC_AUTHORIZATION_FAILED")
	})
}

// expectDown waits for an Acquire that names the cause. One that is under way as a server stops may see another.
func expectDown(t *testing.T, s source.Source, cause string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience/2)
	defer cancel()
	for {
		_, err := s.Acquire(t.Context())
		named := err != nil && !errors.Is(err, source.ErrTaken) && strings.Contains(err.Error(), cause)
		if named || err == nil || !routine.Sleep(ctx, 20*time.Millisecond) {
			if expectError(t, err, cause); errors.Is(err, source.ErrTaken) {
				t.Errorf("%v passes for a healthy standby", err)
			}
			return
		}
	}
}

func expectError(t *testing.T, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v, want an error with %q and no secret", err, cause)
	}
}
