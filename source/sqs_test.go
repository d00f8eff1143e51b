package source_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/belfry-gateway/belfry/internal/testkit/testbroker"
	"github.com/belfry-gateway/belfry/source"
)

// sqsLog gives each message a group of its own, since the suite fetches while
// earlier entries are in hand, and a FIFO queue would hold their group back.
type sqsLog struct {
	brokerLog
	broker *testbroker.SQS
	url    string
}

func newSQSLog(t *testing.T, broker *testbroker.SQS, attributes map[string]string) sqsLog {
	queue, err := broker.NewQueue(t.Context(), attributes)
	must(t, err)
	t.Cleanup(queue.Close)
	return sqsLog{brokerLog{queue}, broker, queue.URL}
}

func (l sqsLog) add(t *testing.T, payloads ...string) {
	messages := make([]testbroker.Message, len(payloads))
	for i, payload := range payloads {
		messages[i] = testbroker.Message{Key: rand.Text(), Body: []byte(payload)}
	}
	must(t, l.Send(t.Context(), messages...))
}

// open gives a reader that is not to be frozen a lease that a busy machine cannot outlast.
func (l sqsLog) open(t *testing.T, limits source.Limits) source.Source {
	limits.Lease = patience
	return l.brokerLog.open(t, limits)
}

func (sqsLog) maxBytes() int { return 1 << 20 }

// openFreezable's freeze lasts until the message in hand is visible again. Before
// that, a successor would rightly be given those of other groups.
func (l sqsLog) openFreezable(t *testing.T, limits source.Limits) (opened source.Source, freeze, thaw func()) {
	return l.brokerLog.open(t, limits), func() {
		reply, err := l.broker.Client.ReceiveMessage(t.Context(), &sqs.ReceiveMessageInput{QueueUrl: &l.url, WaitTimeSeconds: 20})
		must(t, err)
		_, err = l.broker.Client.ChangeMessageVisibility(t.Context(), &sqs.ChangeMessageVisibilityInput{QueueUrl: &l.url, ReceiptHandle: reply.Messages[0].ReceiptHandle})
		must(t, err)
	}, func() {}
}

// through returns the settings with another endpoint, whose handler may pass a request on.
func (l sqsLog) through(t *testing.T, start func(http.Handler) *httptest.Server, handle func(w http.ResponseWriter, r *http.Request, next http.Handler)) (string, *httptest.Server) {
	target, err := url.Parse(l.broker.Endpoint)
	must(t, err)
	next := httputil.NewSingleHostReverseProxy(target)
	server := start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, next) }))
	t.Cleanup(server.Close)
	return strings.Replace(l.Settings(), fmt.Sprintf("endpoint: %q", l.broker.Endpoint), fmt.Sprintf("endpoint: %q", server.URL), 1), server
}

// failingFirstEntries makes SQS fail the first entry of as many batch calls as the counter says.
func (l sqsLog) failingFirstEntries(t *testing.T, count *atomic.Int32) string {
	settings, _ := l.through(t, httptest.NewServer, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if !strings.HasSuffix(r.Header.Get("X-Amz-Target"), "Batch") || count.Add(-1) < 0 {
			next.ServeHTTP(w, r)
			return
		}
		var call struct {
			QueueURL string           `json:"QueueUrl"`
			Entries  []map[string]any `json:"Entries"`
		}
		if err := json.NewDecoder(r.Body).Decode(&call); err != nil {
			t.Error(err)
			return
		}
		failed := call.Entries[0]["Id"]
		if call.Entries = call.Entries[1:]; len(call.Entries) > 0 {
			body, _ := json.Marshal(call) // It has just been decoded.
			r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
			next.ServeHTTP(httptest.NewRecorder(), r)
		}
		fmt.Fprintf(w, `{"Successful": [], "Failed": [{"Id": %q, "Code": "InternalError", "SenderFault": false}]}`, failed)
	})
	return settings
}

// TestSQS is not parallel, since the SDK reads its settings from the environment.
func TestSQS(t *testing.T) {
	made, err := testbroker.NewSQS()
	must(t, err)
	t.Cleanup(made.Close)
	broker, fifo := made.(*testbroker.SQS), map[string]string{"FifoQueue": "true"}

	t.Run("TLS and the SDK's chain", func(t *testing.T) { testSQSAccess(t, newSQSLog(t, broker, nil)) })
	// These mostly wait for SQS's timers, which count whole seconds.
	var tests sync.WaitGroup
	defer tests.Wait()
	run := func(name string, attributes map[string]string, test func(*testing.T, sqsLog)) {
		tests.Go(func() { t.Run(name, func(t *testing.T) { test(t, newSQSLog(t, broker, attributes)) }) })
	}
	for name, behaviour := range behaviours {
		run("FIFO/"+name, fifo, func(t *testing.T, l sqsLog) { behaviour(t, l) })
		run("standard/"+name, nil, func(t *testing.T, l sqsLog) { behaviour(t, l) })
	}
	run("a group keeps its order past a frozen reader", fifo, testSQSFrozenGroup)
	run("batch calls fail in part", fifo, testSQSPartialFailures)
	run("renewals keep messages without receiving them again", nil, testSQSRenewals)
	run("attributes and groups", fifo, testSQSAttributes)
	run("a backlog comes once", nil, testSQSBacklog)
	run("a missing queue", nil, func(t *testing.T, l sqsLog) {
		opened := l.open(t, roomy)
		reader := acquire(t, opened)
		l.Close()
		_, err := reader.Fetch(t.Context())
		expectError(t, err, "does not exist")
		expectDown(t, opened, "does not exist")
	})
}

func testSQSAccess(t *testing.T, l sqsLog) {
	var signature atomic.Value
	settings, server := l.through(t, httptest.NewTLSServer, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		signature.Store(r.Header.Get("Authorization"))
		next.ServeHTTP(w, r)
	})
	t.Setenv("AWS_CA_BUNDLE", "")
	expectDown(t, openBroker(t, settings, roomy), "unknown authority")

	authority := filepath.Join(t.TempDir(), "ca.pem")
	must(t, os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	t.Setenv("AWS_CA_BUNDLE", authority)
	t.Setenv("AWS_REGION", "eu-north-1")
	t.Setenv("AWS_ACCESS_KEY_ID", "DUMMY")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "hunter2")
	// The signature is made first, whatever the server thinks of this queue.
	_, _ = openBroker(t, fmt.Sprintf("sqs: {queue_url: '%s/1/q', endpoint: '%[1]s'}", server.URL), roomy).Acquire(t.Context())
	if got := fmt.Sprint(signature.Load()); !strings.Contains(got, "Credential=DUMMY/") || !strings.Contains(got, "/eu-north-1/sqs/") {
		t.Errorf("the request was signed with %s", got)
	}
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	expectDown(t, openBroker(t, settings, roomy), "credentials")
}

// drainSQS acknowledges each batch before the next, as a group that is in flight requires.
func drainSQS(t *testing.T, reader source.Reader, count int) (payloads []string) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	for len(payloads) < count {
		entries, err := reader.Fetch(ctx)
		must(t, err)
		must(t, reader.Ack(ctx, entries))
		for _, entry := range entries {
			payloads = append(payloads, string(entry.Payload))
		}
	}
	return payloads
}

func testSQSFrozenGroup(t *testing.T, l sqsLog) {
	limits := roomy
	limits.Lease = time.Second
	frozen := acquire(t, l.brokerLog.open(t, limits))
	l.brokerLog.add(t, "1", "2", "3")
	stale := expect(t, frozen, "1")
	successor := acquire(t, l.open(t, roomy))
	again := expect(t, successor, "1")
	if again[0].Position != stale[0].Position || stale[0].Redelivered || !again[0].Redelivered {
		t.Errorf("%+v came again as %+v", stale[0], again[0])
	}
	if err := frozen.Renew(t.Context()); !errors.Is(err, source.ErrTaken) {
		t.Errorf("the old reader's renewal got %v", err)
	}
	must(t, frozen.Release(t.Context()))
	expectKeptOut(t, l.open(t, roomy))
	must(t, successor.Release(t.Context()))
	if got := drainSQS(t, acquire(t, l.open(t, roomy)), 3); !slices.Equal(got, []string{"1", "2", "3"}) {
		t.Errorf("got %q", got)
	}
}

func testSQSPartialFailures(t *testing.T, l sqsLog) {
	var failures atomic.Int32
	opened := openBroker(t, l.failingFirstEntries(t, &failures), roomy)
	reader := acquire(t, opened)
	l.add(t, "a", "b")
	entries := expect(t, reader, "a", "b")
	failures.Store(1)
	must(t, reader.Renew(t.Context()))
	failures.Store(2)
	must(t, reader.Ack(t.Context(), entries))
	expectBacklog(t, reader, 0)

	l.brokerLog.add(t, "1", "2")
	entries = expect(t, reader, "1")
	failures.Store(100)
	expectError(t, reader.Renew(t.Context()), "InternalError")
	expectError(t, reader.Ack(t.Context(), entries), "InternalError")
	failures.Store(0)
	must(t, reader.Release(t.Context()))
	if got := drainSQS(t, acquire(t, opened), 2); !slices.Equal(got, []string{"1", "2"}) {
		t.Errorf("got %q", got)
	}
}

func testSQSRenewals(t *testing.T, l sqsLog) {
	limits := roomy
	limits.Lease = 3 * time.Second
	reader := acquire(t, l.brokerLog.open(t, limits))
	if _, holds := reader.Reader.(source.Holder); !holds {
		t.Error("an outage of the store would use up a redrive policy's count")
	}
	l.add(t, "1")
	entries := expect(t, reader, "1")
	rival := acquire(t, l.brokerLog.open(t, limits))
	for range 16 {
		must(t, reader.Renew(t.Context()))
		ctx, cancel := context.WithTimeout(t.Context(), limits.Lease/12)
		stolen, _ := rival.Fetch(ctx) // It should time out.
		if cancel(); len(stolen) > 0 {
			t.Fatalf("a second reader was given %+v", stolen)
		}
	}
	if backlog := expectBacklog(t, reader, 1); backlog.Age < limits.Lease {
		t.Errorf("the backlog is %+v", backlog)
	}
	must(t, reader.Ack(t.Context(), entries))
	expectBacklog(t, reader, 0)
}

func testSQSAttributes(t *testing.T, l sqsLog) {
	_, err := l.broker.Client.SendMessage(t.Context(), &sqs.SendMessageInput{
		QueueUrl: &l.url, MessageBody: new(`"Zoë"`), MessageGroupId: new("ada"), MessageDeduplicationId: new("1"),
		MessageAttributes: map[string]types.MessageAttributeValue{
			"kind":  {DataType: new("String"), StringValue: new("assigned")},
			"count": {DataType: new("Number"), StringValue: new("12345678901234567890")},
			"raw":   {DataType: new("Binary"), BinaryValue: []byte{0, 255}},
		},
	})
	must(t, err)
	entry := expect(t, acquire(t, l.open(t, roomy)), `"Zoë"`)[0]
	want := map[string]string{"kind": "assigned", "count": "12345678901234567890", "raw": "AP8="}
	if entry.Key != "ada" || !strings.HasSuffix(l.url, "/"+entry.Subject) || !maps.Equal(entry.Headers, want) {
		t.Errorf("got %+v", entry)
	}
}

func testSQSBacklog(t *testing.T, l sqsLog) {
	want := make([]string, 300)
	for i := range want {
		want[i] = fmt.Sprintf("%03d", i)
	}
	l.add(t, want...)
	reader := acquire(t, l.open(t, roomy))
	if got := slices.Sorted(slices.Values(drainSQS(t, reader, len(want)))); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	expectBacklog(t, reader, 0)
}
