package e2e

import (
	"errors"
	"fmt"
	"net/url"
	"testing"
	"time"

	"github.com/belfry-gateway/belfry/internal/testkit/testclient"
)

func (d *deployment) fill(t *testing.T, user testclient.User, count int) {
	t.Helper()
	filler := make([]testclient.Event, count)
	for i := range filler {
		filler[i] = user.Event(fmt.Sprint(user.Name, i))
	}
	must(t, d.backend(0).PublishAll(d.ctx, filler))
}

func (d *deployment) list(t *testing.T, user testclient.User, query string) testclient.Page {
	t.Helper()
	values, err := url.ParseQuery(query)
	must(t, err)
	page, err := d.client(1, user).List(d.ctx, values)
	must(t, err)
	return page
}

func (d *deployment) act(t *testing.T, user testclient.User, action, body string) answer {
	t.Helper()
	return d.call(t, "POST", "/v1/inbox/"+action+"?"+user.Query().Encode(), body)
}

func eventIDs(page testclient.Page) string {
	ids := make([]string, len(page.Items))
	for i, item := range page.Items {
		ids[i] = item.EventID
	}
	return fmt.Sprint(ids)
}

func TestInbox(t *testing.T) {
	t.Parallel()
	inBothModes(t, settings{"retention.items_per_inbox": 300}, func(t *testing.T, d *deployment) {
		for name, test := range map[string]func(*testing.T, *deployment){
			"mark all read leaves a newer item unread": markAllReadLeavesANewerItemUnread,
			"paging has no repeat and no gap":          pagingHasNoRepeatAndNoGap,
			"filters and counts by category":           filtersAndCountsByCategory,
			"replace, edit and retract":                replaceEditAndRetract,
			"expiry and pruning come as deletes":       expiryAndPruningComeAsDeletes,
			"bad actions name their cause":             badActionsNameTheirCause,
			"a page names its inbox":                   aPageNamesItsInbox,
		} {
			t.Run(name, func(t *testing.T) { test(t, d) })
		}
	})
}

func aPageNamesItsInbox(t *testing.T, d *deployment) {
	query := url.Values{"user": {`Zoë "Z" \`}}
	d.call(t, "GET", "/v1/inbox?"+query.Encode(), "").expect(t, 200, `"tenant":"default"`, `"user":"Zoë \"Z\" \\"`)
	d.call(t, "GET", "/v1/inbox?tenant=acme&user=42", "").expect(t, 200, `"tenant":"acme"`, `"user":"42"`)
}

func markAllReadLeavesANewerItemUnread(t *testing.T, d *deployment) {
	user := mainApp.User("busy")
	d.fill(t, user, 250)
	loaded, devices := d.list(t, user, "limit=20"), d.connectEachWay(t, user)
	d.publish(t, 0, user.Event("one more"))
	upTo := `{"up_to":"` + loaded.Items[0].ID + `"}`
	for range 2 {
		d.act(t, user, "read", upTo).expect(t, 200, `{"counts":{"unread":1,"unseen":1,"version":252}}`)
	}
	for _, device := range devices {
		frame := d.awaitDefined(t, device, testclient.KindState)
		for frame.Counts == nil {
			frame = d.await(t, device, testclient.KindSynced)
		}
		if frame.Counts.Unread != 1 {
			t.Fatalf("got %s", frame.Raw)
		}
	}
}

func pagingHasNoRepeatAndNoGap(t *testing.T, d *deployment) {
	user := mainApp.User("p")
	d.fill(t, user, 6)
	first := d.list(t, user, "limit=3")
	for _, id := range []string{"x", "y", "z"} {
		d.publish(t, 0, user.Event(id))
	}
	d.act(t, user, "delete", `{"ids":["`+first.Items[2].ID+`","unknown"]}`).expect(t, 200)
	second := d.list(t, user, "limit=3&page="+first.Next)
	if got := eventIDs(first) + eventIDs(second); got != "[p5 p4 p3][p2 p1 p0]" || second.Next != "" {
		t.Fatalf("%s, then %q", got, second.Next)
	}
}

func filtersAndCountsByCategory(t *testing.T, d *deployment) {
	user := mainApp.User("sorted")
	for _, id := range []string{"bill1", "bill2", "chat1", "chat2"} {
		event := user.Event(id)
		event.Category, event.Type = id[:4], "t"+id[4:]
		d.publish(t, 0, event)
	}
	items := d.list(t, user, "").Items
	d.act(t, user, "archive", `{"ids":["`+items[0].ID+`"]}`).expect(t, 200)
	d.act(t, user, "read", `{"ids":["`+items[3].ID+`"]}`).expect(t, 200)
	d.act(t, user, "seen", `{"ids":["`+items[2].ID+`"]}`).expect(t, 200)
	for query, want := range map[string]string{
		"":                       "[chat1 bill2 bill1]",
		"status=unread":          "[chat1 bill2]",
		"status=read":            "[bill1]",
		"status=archived":        "[chat2]",
		"status=all&type=t2":     "[chat2 bill2]",
		"category=bill":          "[bill2 bill1]",
		"id=nonsense":            "[]",
		"id=x&id=" + items[1].ID: "[chat1]",
	} {
		if got := eventIDs(d.list(t, user, query)); got != want {
			t.Errorf("%q lists %s, want %s", query, got, want)
		}
	}
	d.call(t, "GET", "/v1/inbox/counts?user=sorted&by=category", "").
		expect(t, 200, `{"categories":{"bill":{"unread":1,"unseen":0},"chat":{"unread":1,"unseen":1}},"unread":2,"unseen":1,"version":7}`)
}

func replaceEditAndRetract(t *testing.T, d *deployment) {
	user := mainApp.User("edited")
	stream := d.connect(t, 1, user, testclient.WebSocket)
	d.call(t, "POST", events, eventFor(user.Name, "draft", `,"key":"doc"`)).expect(t, 201)
	d.call(t, "POST", events, eventFor(user.Name, "final", `,"key":"doc","title":"old","body":"kept"`)).expect(t, 201)
	draft := d.await(t, stream, testclient.KindNotification)
	final := d.awaitDefined(t, stream, testclient.KindNotification)
	if final.Replaces != draft.Item.ID {
		t.Fatalf("got %s", final.Raw)
	}

	d.call(t, "PATCH", events+"?id=final", `{"title":"new","data":{"n": 1.10}}`).expect(t, 204)
	must(t, contains(d.awaitDefined(t, stream, testclient.KindUpdated).Raw, `"id":"`+final.Item.ID, `"title":"new","body":"kept"`, `{"n":1.10}`))
	d.call(t, "PATCH", events+"?id=final", `{"type":"other"}`).expectError(t, 400, "unknown_field", "type")
	d.call(t, "PATCH", events+"?id=final&tenant=other", `{"title":"x"}`).expectError(t, 404, "event_not_found", "id")

	d.call(t, "DELETE", events+"?id=final", "").expect(t, 204)
	must(t, contains(d.await(t, stream, testclient.KindState).Raw, `"action":"delete"`, final.Item.ID))
	d.call(t, "GET", events+"?id=final", "").expect(t, 200, `"status":"retracted"`)
	d.call(t, "DELETE", events+"?id=overtaken", "").expect(t, 204)
	d.call(t, "POST", events, eventFor(user.Name, "overtaken", "")).expect(t, 200, `"status":"retracted"`)
	d.expectListed(t, user, "")
}

func expiryAndPruningComeAsDeletes(t *testing.T, d *deployment) {
	user := mainApp.User("full")
	stream := d.connect(t, 1, user, testclient.SSE)
	start := stream.Cursor()
	brief := user.Event("brief")
	// A busy machine may let it expire on its way.
	d.eventually(t, func() error {
		brief.ExpiresAt = time.Now().Add(2 * time.Second)
		_, err := d.backend(0).Publish(d.ctx, brief)
		if refusal, ok := errors.AsType[*testclient.Error](err); !ok || refusal.Reason != "event_expired" {
			must(t, err)
		}
		return err
	})
	must(t, contains(d.await(t, stream, testclient.KindState).Raw, `"action":"delete"`))
	if !d.publish(t, 0, brief).Replayed {
		t.Fatal("a repeat of an event that has expired since was not answered as one")
	}
	d.call(t, "POST", events, eventFor(user.Name, "stale", `,"expires_at":"2020-01-01T00:00:00Z"`)).expectError(t, 400, "event_expired", "expires_at")

	d.fill(t, user, 310)
	d.eventually(t, func() error { return contains(d.call(t, "GET", "/v1/inbox/counts?user=full", "").body, `"unread":300`) })
	must(t, contains(d.awaitDefined(t, d.dial(t, d.client(1, user), testclient.Poll, start), testclient.KindReset).Raw, "pruned"))
	d.expectEvents(t, d.dial(t, d.client(1, user), testclient.SSE, testclient.OldestCursor), "full10", "full11")
}

func badActionsNameTheirCause(t *testing.T, d *deployment) {
	user := mainApp.User("clumsy")
	d.act(t, user, "postpone", `{"ids":[]}`).expectError(t, 404, "route_not_found", "")
	d.act(t, user, "read", `{}`).expectError(t, 400, "missing_field", "ids")
	d.act(t, user, "read", `{"ids":"1"}`).expectError(t, 400, "invalid_field", "ids")
	d.act(t, user, "read", `{"ids":[null]}`).expectError(t, 400, "invalid_field", "ids[0]")
	d.act(t, user, "read", `{"up_to":"newest"}`).expectError(t, 400, "invalid_field", "up_to")
	d.act(t, user, "read", `{"ids":[],"up_to":"0000000000001"}`).expectError(t, 400, "invalid_field", "up_to")
	d.act(t, user, "ack", `{"cursor":"nonsense"}`).expectError(t, 400, "invalid_field", "cursor")
	d.publish(t, 0, user.Event("kept"))
	d.act(t, user, "delete", `{"ids":[]}`).expect(t, 200, `"unread":1`, `"version":1`)
}
