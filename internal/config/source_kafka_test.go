package config

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
)

func TestKafkaSettingsAsVendorsPrintThem(t *testing.T) {
	cfg := mustLoad(t, Input{Environ: minimal, File: write(t, `
sources:
  - kafka:
      brokers: "SASL_SSL://b:9093, a, [::1], a:9092"
      topics: [orders, issues, orders]
      start: earliest
      sasl: {mechanism: SCRAM_SHA_512, username: u, password: hunter2}
  - {name: same-group, kafka: {brokers: a, topics: invoices, sasl: {username: u, password: p}}}
`)})
	want := &Kafka{
		Brokers: []string{"[::1]:9092", "a:9092", "b:9093"}, Topics: []string{"issues", "orders"}, Group: "belfry", ClientID: "belfry",
		Start: StartOldest, SASL: SASL{SASLScramSHA512, "u", "hunter2"}, TLS: ClientTLS{Enabled: true},
	}
	if got := cfg.Sources[0].Kafka; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if got := cfg.Sources[1].Kafka.SASL.Mechanism; got != SASLPlain {
		t.Errorf("the default mechanism is %q", got)
	}
	if shown := fmt.Sprint(cfg.Settings()); strings.Contains(shown, "hunter2") {
		t.Errorf("a secret is shown: %s", shown)
	}
}

func TestBadKafkaSettings(t *testing.T) {
	for settings, want := range map[string]string{
		"topics: t":                                  "kafka.brokers must list",
		"brokers: k":                                 "kafka.topics must list",
		"topics: t, brokers: 'k:port'":               "must be one host:port",
		"topics: t, brokers: 'k:65536'":              "must be one host:port",
		"topics: t, brokers: 'https://k:9092'":       "with no prefix or one of",
		"topics: t, brokers: 'u:hunter2@k:9092'":     "must not hold credentials",
		"topics: t, brokers: 'SASL_SSL://k'":         "needs sasl.username",
		"topics: 'orders.*', brokers: k":             "cannot be a pattern",
		"topics: t, brokers: k, group: ''":           "group must not be empty",
		"topics: t, brokers: k, sasl: {username: u}": "needs both a username and a password",
		"topics: t, brokers: k, tls: {cert_file: c}": "needs both cert_file and key_file",
		"topics: t, brokers: k, sasl: {mechanism: gssapi, username: u, password: hunter2}": "must be one of plain, scram-sha-256",
		"topics: [t, u], brokers: k}}, {name: b, kafka: {topics: [u, v], brokers: [j, k]":  "would share its events",
	} {
		wantProblems(t, Input{File: write(t, "sources: [{kafka: {"+settings+"}}]"), Environ: minimal}, want)
	}
}
