package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/belfry-gateway/belfry/internal/testkit/testbroker"
	"github.com/belfry-gateway/belfry/internal/testkit/testclient"
	"github.com/belfry-gateway/belfry/internal/testkit/testgateway"
)

// logSettings has what Settings says of a log of any kind.
type logSettings struct {
	Brokers, Topics                      []string
	URL, Stream, Queue, Region, Endpoint string
	QueueURL                             string `yaml:"queue_url"`
}

var documentedBrokers = map[string]struct {
	start func() (testbroker.Broker, error)
	// bind returns the example's variables, and its names each followed by the log's.
	bind       func(log logSettings) (environment, names []string)
	hasHeaders bool
}{
	"Kafka": {testbroker.NewKafka, func(log logSettings) (_, _ []string) {
		return []string{"KAFKA_BROKERS=" + strings.Join(log.Brokers, ",")}, []string{"notifications", log.Topics[0]}
	}, true},
	"NATS JetStream": {testbroker.NewNATS, func(log logSettings) (_, _ []string) {
		return []string{"NATS_URL=" + log.URL}, []string{"EVENTS", log.Stream, "notify.", log.Stream + "."}
	}, true},
	"RabbitMQ": {testbroker.NewRabbitMQ, func(log logSettings) (_, _ []string) {
		return []string{"AMQP_URL=" + strings.TrimSuffix(log.URL, "/")}, []string{"notifications", log.Queue}
	}, true},
	"Amazon SQS": {testbroker.NewSQS, func(log logSettings) (_, _ []string) {
		return []string{"QUEUE_URL=" + log.QueueURL, "AWS_REGION=" + log.Region, "SQS_ENDPOINT=" + log.Endpoint, "AWS_ENDPOINT_URL=" + log.Endpoint}, nil
	}, true},
	"Postgres CDC": {testbroker.NewCDC, func(log logSettings) (_, _ []string) {
		return []string{"DATABASE_URL=" + log.URL}, nil
	}, false},
}

func TestEachBroker(t *testing.T) {
	t.Parallel()
	for heading, kind := range documentedBrokers {
		t.Run(heading, func(t *testing.T) {
			t.Parallel()
			broker, err := kind.start()
			must(t, err)
			t.Cleanup(broker.Close)
			newLog := func(t *testing.T) testbroker.Log {
				log, err := broker.NewLog(t.Context(), 1)
				must(t, err)
				t.Cleanup(log.Close)
				return log
			}
			t.Run("its example works", func(t *testing.T) {
				var sections map[string]logSettings
				must(t, yaml.Unmarshal([]byte(newLog(t).Settings()), &sections))
				for _, section := range sections {
					environment, names := kind.bind(section)
					followExample(t, examplesUnder(t, heading, "yaml", "sh"), environment, strings.NewReplacer(names...))
				}
			})
			t.Run("a bad message holds up nothing", func(t *testing.T) { sendBadMessages(t, newLog(t), kind.hasHeaders) })
		})
	}
}

func followExample(t *testing.T, example, environment []string, names *strings.Replacer) {
	d := deploy(t, testgateway.Options{Settings: settings{"sources": []settings{exampleSource(t, names.Replace(example[0]))}}, Env: environment})
	d.awaitReader(t, 0)
	stream := d.connect(t, 0, mainApp.User("42"), testclient.WebSocket)
	runExample(t, names.Replace(example[1]), "", environment...)
	must(t, contains(d.await(t, stream, testclient.KindNotification).Raw, `"type":"order.`))
}

func sendBadMessages(t *testing.T, log testbroker.Log, hasHeaders bool) {
	source := settings{"app": mainApp.Name, "map": `if .do == "fail" then error("no \($headers.origin)")
		elif .do == "loop" then until(false; .)
		elif .do == "explode" then {body: ("x" * 2e9)}
		elif .do == "multiply" then range(1e9) | {}
		else {id, type: "t", users: [.subject]} end`}
	must(t, yaml.Unmarshal([]byte(log.Settings()), &source))
	d := startSingle(t, settings{"sources": []settings{source}, "limits.request_bytes": "128KiB"})
	stream := d.connect(t, 0, mainApp.User("42"), testclient.WebSocket)

	var ids, want []string
	var messages []testbroker.Message
	for i, bad := range [][2]string{
		{"hello", `malformed_json: .*found "hello"`},
		{`{"pad": "` + strings.Repeat("x", 200_000) + `"}`, "event_too_large: .*200011 bytes"},
		{`{"do": "fail"}`, "map_failed: .*error: no " + map[bool]string{true: "web", false: "null"}[hasHeaders]},
		{`{"do": "loop"}`, "map_failed: .*ran for more than 1s"},
		{`{"do": "explode"}`, "map_failed: .*256 MiB of memory"},
		{`{"do": "multiply"}`, "map_failed: .*more than 1000 events"},
	} {
		ids, want = append(ids, fmt.Sprint(i)), append(want, bad[1])
		messages = append(messages,
			testbroker.Message{Key: "42", Body: []byte(bad[0]), Headers: map[string]string{"origin": "web"}},
			testbroker.Message{Key: "42", Body: fmt.Appendf(nil, `{"id": "%d", "subject": "42"}`, i)})
	}
	if hasHeaders {
		ids = append(ids, "binary")
		messages = append(messages, testbroker.Message{Key: "42", Body: []byte(`{"subject": "7"}`), Headers: map[string]string{
			"ce_specversion": "1.0", "ce_id": "binary", "ce_source": "/s", "ce_type": "t", "ce_subject": "42",
		}})
	}
	must(t, log.Send(d.ctx, messages...))
	d.expectEvents(t, stream, ids...)

	d.eventually(t, func() error {
		var page struct {
			Items []struct {
				Reason, Message string
				Headers         map[string]string
			}
		}
		d.call(t, http.MethodGet, "/v1/dead-letters", "").expect(t, http.StatusOK).decode(t, &page)
		var got []string
		for _, letter := range page.Items {
			if got = append(got, letter.Reason+": "+letter.Message); hasHeaders && letter.Headers["origin"] != "web" {
				t.Fatalf("a letter has the headers %v", letter.Headers)
			}
		}
		if !slices.EqualFunc(got, want, func(text, pattern string) bool { return regexp.MustCompile(pattern).MatchString(text) }) {
			return fmt.Errorf("the letters are %q, want %q", got, want)
		}
		return nil
	})
}
