package e2e

import (
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	common "go.opentelemetry.io/proto/otlp/common/v1"
	"google.golang.org/protobuf/proto"

	"github.com/belfry-gateway/belfry/internal/testkit/testclient"
	"github.com/belfry-gateway/belfry/internal/testkit/testenv"
	"github.com/belfry-gateway/belfry/internal/testkit/testgateway"
)

type span struct {
	service, name, trace, id, parent string
	attributes                       map[string]string
	links                            []string
}

// traceCollector receives OTLP over HTTP.
type traceCollector struct {
	url string

	mu    sync.Mutex
	spans []span
	raw   []byte
}

func attributesOf(pairs []*common.KeyValue) map[string]string {
	attributes := map[string]string{}
	for _, pair := range pairs {
		if attributes[pair.Key] = pair.Value.GetStringValue(); attributes[pair.Key] == "" {
			attributes[pair.Key] = fmt.Sprint(pair.Value.GetIntValue())
		}
	}
	return attributes
}

func startTraceCollector(t *testing.T) *traceCollector {
	c := &traceCollector{}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body, err := io.ReadAll(request.Body)
		if err != nil {
			return
		}
		var export collector.ExportTraceServiceRequest
		if err := proto.Unmarshal(body, &export); err != nil || request.URL.Path != "/v1/traces" {
			t.Errorf("an export to %s: %v", request.URL.Path, err)
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		c.raw = append(c.raw, body...)
		for _, resource := range export.ResourceSpans {
			for _, scope := range resource.ScopeSpans {
				for _, s := range scope.Spans {
					got := span{
						service: attributesOf(resource.Resource.Attributes)["service.name"], name: s.Name, attributes: attributesOf(s.Attributes),
						trace: hex.EncodeToString(s.TraceId), id: hex.EncodeToString(s.SpanId), parent: hex.EncodeToString(s.ParentSpanId),
					}
					for _, link := range s.Links {
						got.links = append(got.links, hex.EncodeToString(link.SpanId))
					}
					c.spans = append(c.spans, got)
				}
			}
		}
	}))
	t.Cleanup(server.Close)
	c.url = server.URL
	return c
}

func (c *traceCollector) environment(service string) []string {
	return []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + c.url, "OTEL_SERVICE_NAME=" + service, "OTEL_BSP_SCHEDULE_DELAY=50"}
}

const producerSpan = "00f067aa0ba902b7"

func traceNumbered(number int) (id, traceparent string) {
	id = fmt.Sprintf("%032x", number)
	return id, "00-" + id + "-" + producerSpan + "-01"
}

// await returns the last of a line of spans, each the child of the one before, that
// begins below the producer's. A step is a name, or a name with "@" and a service.
func (c *traceCollector) await(t *testing.T, d *deployment, trace string, steps ...string) (found span) {
	t.Helper()
	d.eventually(t, func() error {
		c.mu.Lock()
		defer c.mu.Unlock()
		parents := []string{producerSpan}
		for _, step := range steps {
			var children []string
			for _, s := range c.spans {
				if s.trace == trace && slices.Contains(parents, s.parent) && (s.name == step || s.name+"@"+s.service == step) {
					found, children = s, append(children, s.id)
				}
			}
			if parents = children; parents == nil {
				return fmt.Errorf("trace %s lacks %q of %q: %+v", trace, step, steps, c.spans)
			}
		}
		return nil
	})
	return found
}

func TestOneTraceFollowsAnEventToTheSocketAndTheWebhook(t *testing.T) {
	t.Parallel()
	traces, stream := startTraceCollector(t), newProducer(t, testenv.RedisURL(t))
	posted := make(chan string, 16)
	hooks := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) { posted <- request.Header.Get("traceparent") }))
	t.Cleanup(hooks.Close)
	shared := clusterSettings(t, (&receiver{url: hooks.URL}).settings(mainApp).With(settings{"sources": []settings{stream.source(settings{"name": "orders"})}}))
	d := deploy(t, testgateway.Options{Settings: shared, Env: traces.environment("first")}, testgateway.Options{Settings: shared, Env: traces.environment("second")})
	user := mainApp.User("private-user")
	socket := d.connect(t, 1, user, testclient.WebSocket)
	const content = `"type":"t","title":"private-title","data":{"a":"private-data"}`
	const request = "POST /v1/events@first"
	publish := func(traceparent, fields string) {
		t.Helper()
		if got := d.call(t, http.MethodPost, events, `{`+content+`,`+fields+`}`, "Traceparent: "+traceparent); got.StatusCode/100 != 2 {
			t.Fatal(got.body)
		}
	}

	t.Run("a durable event", func(t *testing.T) {
		trace, traceparent := traceNumbered(1)
		publish(traceparent, `"id":"e1","users":["private-user"],"escalate":{"after":"1ms"}`)
		d.expectEvents(t, socket, "e1")
		delivery := traces.await(t, d, trace, request, "publish", "announce@first", "deliver@second")
		if delivery.attributes["belfry.event.id"] != "e1" || delivery.attributes["belfry.connections"] != "1" {
			t.Errorf("the delivery has %v", delivery.attributes)
		}
		published, commit := traces.await(t, d, trace, request, "publish"), traces.await(t, d, trace, request, "publish", "commit")
		if !slices.Contains(commit.links, published.id) || !slices.Contains(published.links, commit.id) {
			t.Errorf("%+v and %+v are not linked", published, commit)
		}
		post := traces.await(t, d, trace, request, "publish", "send webhook")
		if got, want := <-posted, "00-"+trace+"-"+post.id+"-01"; got != want || post.attributes["belfry.event.id"] != "e1" {
			t.Errorf("the webhook has the traceparent %s, want %s, of %+v", got, want, post)
		}
	})
	t.Run("a broadcast", func(t *testing.T) {
		trace, traceparent := traceNumbered(2)
		publish(traceparent, `"id":"e2","everyone":true`)
		if chunk := traces.await(t, d, trace, request, "publish", "broadcast"); chunk.attributes["belfry.inboxes"] != "1" {
			t.Errorf("the chunk has %v", chunk.attributes)
		}
		traces.await(t, d, trace, request, "publish", "announce", "deliver@second")
	})
	t.Run("a live event with a trace of its own", func(t *testing.T) {
		requestTrace, header := traceNumbered(3)
		trace, traceparent := traceNumbered(4)
		publish(header, `"everyone":true,"delivery":"live","traceparent":"`+traceparent+`"`)
		traces.await(t, d, trace, "publish", "announce@first", "deliver@second")
		if links := traces.await(t, d, trace, "publish").links; !slices.Contains(links, traces.await(t, d, requestTrace, request).id) {
			t.Errorf("the event's span is not linked to its request's: %v", links)
		}
	})
	t.Run("an event that is not sampled", func(t *testing.T) {
		_, traceparent := traceNumbered(5)
		publish(strings.TrimSuffix(traceparent, "1")+"0", `"id":"unsampled","users":["private-user"],"escalate":{"after":"1ms"}`)
		if trace, _ := traceNumbered(5); !strings.Contains(<-posted, trace) {
			t.Error("the webhook lost the producer's trace")
		}
	})
	t.Run("a source's messages", func(t *testing.T) {
		trace, traceparent := traceNumbered(6)
		deadTrace, deadParent := traceNumbered(7)
		stream.add(t, `{`+content+`,"users":["private-user"],"traceparent":"`+traceparent+`"}`, `{`+content+`,"traceparent":"`+deadParent+`"}`)
		traces.await(t, d, trace, "process orders", "publish", "announce", "deliver@second")
		if dead := traces.await(t, d, deadTrace, "process orders"); dead.attributes["error.type"] == "" {
			t.Errorf("the dead letter's span has %v", dead.attributes)
		}
	})

	for _, replica := range d.replicas {
		must(t, replica.Stop())
	}
	traces.mu.Lock()
	defer traces.mu.Unlock()
	for _, private := range []string{"private-", "unsampled", mainApp.APIKey, "eyJ", hooks.URL} {
		if strings.Contains(string(traces.raw), private) {
			t.Errorf("a span holds %q", private)
		}
	}
}
