//go:build compat

package compat

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/belfry-gateway/belfry/internal/testkit/testclient"
	"github.com/belfry-gateway/belfry/internal/testkit/testenv"
)

const (
	tenant  = "acme:eu"
	payload = `{"n":9007199254740993,"p":1.10,"h":"<b>","a":[null]}`
)

var ann, bob, erased, revoked = userOf(tenant, "ann"), userOf(tenant, "Zoë &c"), userOf(tenant, "erased"), userOf(tenant, "revoked")

// storedEvents has every field and audience of the release, as producers write them.
var storedEvents = []string{
	`{"id":"full","type":"order.shipped","tenant":"acme:eu","users":["ann","Zoë &c"],"title":"T\u0000é","body":"B\n","url":"/o/1",
	  "category":"orders","data":` + payload + `,"schema_version":3,"occurred_at":"2020-01-02T03:04:05.678901+01:00",
	  "expires_at":"2999-01-01T00:00:00Z","traceparent":"00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"}`,
	`{"specversion":"1.0","source":"/billing","id":"7","type":"invoice.sent","tenant":"acme:eu","subject":"ann","data":{"invoice":7}}`,
	`{"id":"bare","type":"t","users":["ann"]}`,
	`{"id":"replaced","type":"t","tenant":"acme:eu","users":["ann"],"key":"thread","title":"1 comment"}`,
	`{"id":"holder","type":"t","tenant":"acme:eu","users":["ann"],"key":"thread","title":"2 comments"}`,
	`{"id":"seen","type":"t","tenant":"acme:eu","users":["ann"],"category":"orders"}`,
	`{"id":"read","type":"t","tenant":"acme:eu","users":["ann"],"category":"news"}`,
	`{"id":"unread","type":"t","tenant":"acme:eu","users":["ann"],"category":"news"}`,
	`{"id":"archive","type":"t","tenant":"acme:eu","users":["ann"],"escalate":{"after":"24h","unless":"seen"}}`,
	`{"id":"delete","type":"t","tenant":"acme:eu","users":["ann"]}`,
	`{"id":"edited","type":"t","tenant":"acme:eu","users":["ann","erased"],"title":"before","body":"goes"}`,
	`{"id":"retracted","type":"t","tenant":"acme:eu","users":["ann"]}`,
	`{"id":"next year","type":"t","tenant":"acme:eu","users":["ann"],"deliver_at":"2998-01-01T00:00:00Z"}`,
	`{"id":"topic","type":"t","tenant":"acme:eu","topic":"project/7","title":"to members"}`,
	`{"id":"everyone","type":"t","tenant":"acme:eu","everyone":true}`,
}

func TestWhatTheReleaseStoredOpensWhole(t *testing.T) {
	t.Parallel()
	onBothStores(t, func(t *testing.T, store settings) {
		stream, redisURL := "events of "+t.Name(), testenv.RedisURL(t)
		s := newSite(t, store.With(settings{"sources": []settings{{"name": "orders", "app": shop.Name, "stream": stream, "redis_url": redisURL}}}))
		must(t, s.released.Start())
		revokedToken, erasedCursor := revoked.Token(), s.list(t, erased).Cursor
		cursors := s.fillInboxes(t)
		letter := s.poisonStream(t, redisURL, stream)
		var repeats []testclient.Result
		for _, event := range storedEvents {
			repeats = append(repeats, s.publish(t, event))
		}
		reads := s.everyRead(t, cursors)
		var replies []any
		for _, read := range reads {
			replies = append(replies, s.get(t, read))
		}
		s.released.Kill()
		s.upgrade(t)

		for i, event := range storedEvents {
			must(t, equal("the repeat of "+event, s.publish(t, event), repeats[i]))
			must(t, equal("that "+repeats[i].ID+" was known", repeats[i].Replayed || repeats[i].Status == "retracted", true))
		}
		for i, read := range reads {
			if err := includes(s.get(t, read), replies[i]); err != nil {
				t.Errorf("GET %s: %v", read, err)
			}
		}
		must(t, equal("the data", string(s.item(t, bob, "full").Data), payload))
		s.expectSupportToFind(t)
		s.expectMemory(t, revokedToken, erasedCursor)
		s.expectChangesToWork(t, cursors[len(cursors)-1], letter)
	})
}

// fillInboxes returns each cursor that ann's inbox had on the way.
func (s *site) fillInboxes(t *testing.T) (cursors []string) {
	note := func() { cursors = append(cursors, s.list(t, ann).Cursor) }
	s.join(t, tenant, "project/7", []string{ann.Name, bob.Name, erased.Name})
	for _, event := range storedEvents {
		note()
		if result := s.publish(t, event); result.Status == "queued" {
			s.awaitProgress(t, tenant, result.ID, "stored 3")
		}
	}
	s.call(t, http.MethodPost, "/v1/inbox/ack", ann.Query(), map[string]any{"cursor": cursors[2]}, nil)
	s.act(t, ann, "read", "unread")
	for _, action := range []string{"seen", "read", "unread", "archive", "delete"} {
		s.act(t, ann, action, action)
		note()
	}
	s.call(t, http.MethodPost, "/v1/inbox/seen", bob.Query(), map[string]any{"up_to": s.item(t, bob, "topic").ID}, nil)
	s.call(t, http.MethodPatch, "/v1/events", eventQuery(tenant, "edited"), `{"title":"after","body":"","data":[1]}`, nil)
	s.call(t, http.MethodDelete, "/v1/events", eventQuery(tenant, "retracted"), nil, nil)
	s.call(t, http.MethodDelete, "/v1/events", eventQuery(tenant, "retracted early"), nil, nil)
	s.call(t, http.MethodPost, "/v1/users/disconnect", revoked.Query(), `{"revoke":true}`, nil)
	s.eraseFully(t, "/v1/users", erased.Query())
	eventually(t, func() error {
		var report struct{ Delivered int }
		s.call(t, http.MethodGet, "/v1/events", eventQuery(tenant, "full"), nil, &report)
		return equal("the deliveries", report.Delivered, 2)
	})
	note()
	return cursors
}

func (s *site) eraseFully(t *testing.T, path string, query url.Values) {
	t.Helper()
	eventually(t, func() error {
		status, err := s.backend.Do(patiently(t), http.MethodDelete, path, query, nil, nil)
		return errors.Join(err, equal("the erasure's status", status, http.StatusNoContent))
	})
}

// poisonStream returns the id of the dead letter that a bad entry becomes.
func (s *site) poisonStream(t *testing.T, redisURL, stream string) string {
	options, err := redis.ParseURL(redisURL)
	must(t, err)
	producer := redis.NewClient(options)
	defer producer.Close()
	entry := []string{"event", `{"tenant":"acme:eu","users":["ann"],"title":"no type ` + "\xff" + `"}`}
	must(t, producer.XAdd(patiently(t), &redis.XAddArgs{Stream: stream, Values: entry}).Err())
	return s.awaitDeadLetter(t)
}

// awaitDeadLetter returns the id of the app's only dead letter.
func (s *site) awaitDeadLetter(t *testing.T) string {
	t.Helper()
	var letters struct{ Items []struct{ ID string } }
	eventually(t, func() error {
		s.call(t, http.MethodGet, "/v1/dead-letters", nil, nil, &letters)
		return equal("the number of dead letters", len(letters.Items), 1)
	})
	return letters.Items[0].ID
}

// everyRead returns requests whose replies together show all that is stored.
func (s *site) everyRead(t *testing.T, cursors []string) []string {
	reads := []string{
		"/v1/dead-letters", "/v1/inbox?user=ann",
		"/v1/topics/members?" + url.Values{"tenant": {tenant}, "topic": {"project/7"}}.Encode(),
	}
	for _, user := range []testclient.User{ann, bob, erased} {
		who := user.Query().Encode()
		reads = append(reads, "/v1/inbox/counts?by=category&"+who)
		for _, filter := range []string{"", "status=all&", "status=unread&", "status=read&", "status=archived&", "category=news&", "type=order.shipped&"} {
			reads = append(reads, "/v1/inbox?"+filter+who)
		}
		reads = append(reads, "/v1/poll?wait=0&cursor=0&token="+user.Token())
	}
	var first testclient.Page
	s.call(t, http.MethodGet, "/v1/inbox?limit=2&"+ann.Query().Encode(), nil, nil, &first)
	reads = append(reads, "/v1/inbox?page="+url.QueryEscape(first.Next)+"&"+ann.Query().Encode())
	for _, cursor := range slices.Compact(slices.Clone(cursors)) {
		reads = append(reads, "/v1/poll?wait=0&cursor="+cursor+"&token="+ann.Token())
	}
	for _, id := range []string{"full", "/billing#7", "replaced", "seen", "read", "unread", "delete", "edited", "retracted", "next year", "topic", "everyone"} {
		reads = append(reads, "/v1/events?"+eventQuery(tenant, id).Encode())
	}
	return reads
}

// get sends a request as the backend, unless it carries a token.
func (s *site) get(t *testing.T, read string) (reply any) {
	t.Helper()
	address, err := url.Parse(read)
	must(t, err)
	caller := *s
	if address.Query().Has("token") {
		caller.backend.Bearer = ""
	}
	var raw json.RawMessage
	caller.call(t, http.MethodGet, read, nil, nil, &raw)
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	must(t, decoder.Decode(&reply))
	return reply
}

// includes requires got to equal want, but for fields that were added.
func includes(got, want any) error {
	switch want := want.(type) {
	case map[string]any:
		fields, _ := got.(map[string]any)
		for name, value := range want {
			if _, has := fields[name]; !has {
				return fmt.Errorf("%s is missing from %v", name, got)
			}
			if err := includes(fields[name], value); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
	case []any:
		elements, isList := got.([]any)
		if !isList || len(elements) != len(want) {
			return fmt.Errorf("got %v, want %v", got, want)
		}
		for i := range want {
			if err := includes(elements[i], want[i]); err != nil {
				return fmt.Errorf("%d: %w", i, err)
			}
		}
	default:
		return equal("the value", got, want)
	}
	return nil
}

// expectMemory checks what is stored only so that something is refused.
func (s *site) expectMemory(t *testing.T, revokedToken, erasedCursor string) {
	ctx := patiently(t)
	_, err := s.backend.Publish(ctx, ann.Event("full"))
	must(t, equal("the refusal of other content", reasonOf(err), "id_conflict"))
	must(t, equal("an id that was retracted early", s.publish(t, ann.Event("retracted early")).Status, "retracted"))

	_, err = testclient.API{URL: s.current.URL, Bearer: revokedToken}.Counts(ctx)
	must(t, equal("the refusal of a revoked token", reasonOf(err), "token_revoked"))
	eventually(t, func() error {
		_, err := revoked.Client(s.current.URL).Counts(ctx)
		return err
	})

	stream, err := erased.Client(s.current.URL).Dial(ctx, testclient.SSE, erasedCursor)
	must(t, err)
	defer stream.Close()
	_, err = stream.Await(ctx, testclient.KindReset)
	must(t, err)
}

func reasonOf(err error) string {
	if refusal, ok := errors.AsType[*testclient.Error](err); ok {
		return refusal.Reason
	}
	return fmt.Sprint(err)
}

// expectChangesToWork changes each kind of thing that the release stored, while a
// client follows from the release's last cursor.
func (s *site) expectChangesToWork(t *testing.T, cursor, letter string) {
	ctx, device := patiently(t), ann.Client(s.current.URL)
	var mirror testclient.Mirror
	mirror.Load(s.list(t, ann))
	stream, err := device.Dial(ctx, testclient.WebSocket, cursor)
	must(t, err)
	defer stream.Close()

	keyed := ann.Event("successor")
	keyed.Key = "thread"
	s.publish(t, keyed)
	s.publish(t, testclient.Event{ID: "topic again", Type: "t", Tenant: tenant, Topic: "project/7", DeliverAt: time.Now()})
	s.awaitProgress(t, tenant, "topic again", "stored 2")
	s.call(t, http.MethodPatch, "/v1/events", eventQuery(tenant, "full"), `{"title":"corrected"}`, nil)
	s.call(t, http.MethodDelete, "/v1/events", eventQuery(tenant, "topic"), nil, nil)
	s.call(t, http.MethodDelete, "/v1/events", eventQuery(tenant, "next year"), nil, nil)
	s.call(t, http.MethodPost, "/v1/dead-letters/"+letter+"/replay", nil, ann.Event("mended"), nil)
	s.act(t, ann, "unarchive", "archive")
	s.act(t, ann, "read", "seen")

	listed := s.list(t, ann)
	var held []string
	for _, item := range listed.Items {
		held = append(held, item.EventID)
	}
	must(t, equal("the inbox", fmt.Sprintf("%q", held),
		`["mended" "topic again" "successor" "everyone" "edited" "archive" "unread" "read" "seen" "/billing#7" "full"]`))
	corrected := s.item(t, bob, "full")
	must(t, equal("the edited item", corrected.Title+" "+corrected.Body+string(corrected.Data), "corrected B\n"+payload))
	must(t, equal("the cancelled schedule", s.progress(t, tenant, "next year")[:len("retracted")], "retracted"))
	for mirror.Compare(listed) != nil {
		frame, err := stream.Next(ctx)
		if err != nil {
			t.Fatal(errors.Join(err, mirror.Compare(listed)))
		}
		must(t, mirror.Apply(frame))
	}

	s.eraseFully(t, "/v1/tenants", url.Values{"tenant": {tenant}})
	must(t, equal("an erased event", s.progress(t, tenant, "full"), "unknown"))
	must(t, equal("the items of an erased inbox", len(s.list(t, ann).Items), 0))
}
