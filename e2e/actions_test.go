package e2e

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/belfry-gateway/belfry/internal/testkit/testclient"
)

func invitation(user testclient.User, id string) testclient.Event {
	event := user.Event(id)
	event.Actor = testclient.Actor{ID: "ana", Name: "Ana <b>", AvatarURL: "/ana.png"}
	event.Actions = []testclient.Action{{ID: "accept", Label: "Accept", Style: "primary", Done: "Accepted"}, {ID: "decline", Label: "Decline"}}
	return event
}

// itemOf returns the user's one item of an event.
func (d *deployment) itemOf(t *testing.T, user testclient.User, eventID string) testclient.Item {
	t.Helper()
	items := slices.DeleteFunc(d.list(t, user, "status=all&limit=200").Items, func(item testclient.Item) bool { return item.EventID != eventID })
	if len(items) != 1 {
		t.Fatalf("%s has these items of %s: %+v", user, eventID, items)
	}
	return items[0]
}

func TestItemsThatPeopleActOn(t *testing.T) {
	t.Parallel()
	inBothModes(t, nil, func(t *testing.T, d *deployment) {
		for name, test := range map[string]func(*testing.T, *deployment){
			"a choice reaches every device":                  aChoiceReachesEveryDevice,
			"of two devices that choose at once, one wins":   oneOfTwoChoicesWins,
			"bad answers name their field and do nothing":    badAnswersChangeNothing,
			"an edit changes the display and moves the time": anEditChangesDisplayAndTime,
			"a topic leaves out the actor":                   aTopicLeavesOutTheActor,
			"a list takes several categories":                aListTakesSeveralCategories,
			"reading creates no inbox":                       readingCreatesNoInbox,
		} {
			t.Run(name, func(t *testing.T) { test(t, d) })
		}
	})
}

func aChoiceReachesEveryDevice(t *testing.T, d *deployment) {
	user := mainApp.User("invited")
	stream := d.connect(t, 1, user, testclient.SSE)
	event := invitation(user, "invitation")
	event.Users = append(event.Users, "also invited")
	d.publish(t, 0, event)
	item := d.awaitDefined(t, stream, testclient.KindNotification).Item
	if item.Actor != event.Actor || !slices.Equal(item.Actions, event.Actions) {
		t.Fatalf("got %+v", item)
	}
	for range 2 {
		d.act(t, user, "choose", `{"id":"`+item.ID+`","action":"accept"}`).expect(t, 200, `"chosen":"accept"`, `"read":true`, `"unread":0`, `"version":2`)
	}
	must(t, contains(d.awaitDefined(t, stream, testclient.KindUpdated).Raw, `"chosen":"accept"`))
	refusal := d.act(t, user, "choose", `{"id":"`+item.ID+`","action":"decline"}`).expectError(t, 409, "already_chosen", "action")
	must(t, contains(refusal.Message, `"accept"`))

	other := mainApp.User("also invited")
	d.act(t, other, "click", `{"ids":["`+d.itemOf(t, other, event.ID).ID+`","unknown"]}`).expect(t, 200, `"unread":0`)
	if item := d.itemOf(t, other, event.ID); item.Chosen != "" || !item.Read {
		t.Fatalf("got %+v", item)
	}
}

func oneOfTwoChoicesWins(t *testing.T, d *deployment) {
	user := mainApp.User("two minds")
	for round := range 20 {
		event := invitation(user, fmt.Sprint("race", round))
		d.publish(t, round, event)
		id, start := d.itemOf(t, user, event.ID).ID, make(chan struct{})
		var devices sync.WaitGroup
		var failures [2]error
		for i, action := range event.Actions {
			client := d.client(i, user)
			devices.Go(func() {
				<-start
				_, failures[i] = client.Choose(d.ctx, id, action.ID)
			})
		}
		close(start)
		devices.Wait()
		winner := slices.Index(failures[:], nil)
		refusal, refused := errors.AsType[*testclient.Error](errors.Join(failures[:]...))
		if winner < 0 || !refused || refusal.Status != 409 || d.itemOf(t, user, event.ID).Chosen != event.Actions[winner].ID {
			t.Fatalf("the devices got %v, and the item is %+v", failures, d.itemOf(t, user, event.ID))
		}
	}
}

func badAnswersChangeNothing(t *testing.T, d *deployment) {
	user := mainApp.User("clumsy")
	d.publish(t, 0, invitation(user, "untouched"))
	const id = `"0000000000001"`
	in := func(delay time.Duration) string { return `"` + time.Now().Add(delay).Format(time.RFC3339) + `"` }
	for _, test := range []struct {
		route, body   string
		status        int
		reason, field string
	}{
		{"choose", `{"action":"accept"}`, 400, "missing_field", "id"},
		{"choose", `{"id":` + id + `}`, 400, "missing_field", "action"},
		{"choose", `{"id":` + id + `,"action":"maybe"}`, 400, "invalid_field", "action"},
		{"choose", `{"id":"0000000000009","action":"accept"}`, 404, "item_not_found", "id"},
		{"choose", `{"id":"untouched","action":"accept"}`, 404, "item_not_found", "id"},
		{"click", `{}`, 400, "missing_field", "ids"},
		{"click", `{"up_to":` + id + `}`, 400, "unknown_field", "up_to"},
		{"snooze", `{"ids":[` + id + `]}`, 400, "missing_field", "until"},
		{"snooze", `{"ids":[` + id + `],"until":"1h"}`, 400, "invalid_field", "until"},
		{"snooze", `{"ids":[` + id + `],"until":` + in(-time.Second) + `}`, 400, "invalid_field", "until"},
		{"snooze", `{"ids":[` + id + `],"until":` + in(367*24*time.Hour) + `}`, 400, "invalid_field", "until"},
	} {
		d.act(t, user, test.route, test.body).expectError(t, test.status, test.reason, test.field)
	}
	d.call(t, "POST", events, `{"type":"t","users":["clumsy"],"actions":[{},{},{},{}]}`).expectError(t, 400, "invalid_field", "actions")
	d.call(t, "POST", events, `{"type":"t","users":["clumsy"],"actor":"ana"}`).expectError(t, 400, "invalid_field", "actor")
	d.call(t, "PATCH", events+"?id=untouched", `{"title":"x","deliver_at":`+in(time.Hour)+`}`).expectError(t, 409, "not_scheduled", "deliver_at")
	if page := d.list(t, user, ""); page.Version != 1 {
		t.Fatalf("got %+v", page)
	}
}

func anEditChangesDisplayAndTime(t *testing.T, d *deployment) {
	user := mainApp.User("edited")
	stream := d.connect(t, 1, user, testclient.WebSocket)
	event := invitation(user, "moved")
	event.DeliverAt, event.ExpiresAt = time.Now().Add(time.Hour), time.Now().Add(2*time.Hour)
	d.publish(t, 0, event)
	d.call(t, "PATCH", events+"?id=moved", `{"deliver_at":"2999-01-01T00:00:00Z"}`).expectError(t, 400, "event_expired", "deliver_at")
	must(t, d.backend(1).Edit(d.ctx, "", "moved", map[string]any{"deliver_at": time.Now(), "actor": testclient.Actor{Name: "Bo"}}))
	if item := d.await(t, stream, testclient.KindNotification).Item; item.Actor != (testclient.Actor{Name: "Bo"}) || len(item.Actions) != 2 {
		t.Fatalf("got %+v", item)
	}
	d.call(t, "PATCH", events+"?id=moved", `{"actions":[],"actor":null}`).expect(t, 204)
	if item := d.awaitDefined(t, stream, testclient.KindUpdated).Item; item.Actor.Name != "Bo" || item.Actions != nil {
		t.Fatalf("got %+v", item)
	}
}

func aTopicLeavesOutTheActor(t *testing.T, d *deployment) {
	actor, member := mainApp.User("actor"), mainApp.User("member")
	for _, topic := range []string{"project/7", "project/8"} {
		d.call(t, "POST", "/v1/topics/members?topic="+topic, `{"add":["actor","member"]}`).expect(t, 204)
	}
	var page struct{ Next string }
	d.call(t, "GET", "/v1/users/topics?user=actor&limit=1", "").expect(t, 200, `["project/7"]`).decode(t, &page)
	d.call(t, "GET", "/v1/users/topics?user=actor&page="+page.Next, "").expect(t, 200, `{"next":null,"topics":["project/8"]}`)

	d.call(t, "POST", events, `{"id":"except","type":"t","topic":"project/7","except":["actor"]}`).expect(t, 202)
	d.awaitReport(t, "except", `"status":"stored"`, `"recipients":1`)
	d.expectListed(t, actor, "")
	must(t, contains(d.itemOf(t, member, "except").Topic, "project/7"))

	own, other := d.connect(t, 1, actor, testclient.SSE), d.connect(t, 1, member, testclient.SSE)
	expectDefined(t, d.awaitLive(t, 0, `{"id":"typing","type":"t","topic":"project/7","delivery":"live","except":["actor"],"actor":{"id":"actor"}}`, other))
	must(t, contains(d.awaitLive(t, 0, `{"id":"for both","type":"t","topic":"project/7","delivery":"live"}`, own).Raw, "for both"))
}

func aListTakesSeveralCategories(t *testing.T, d *deployment) {
	user := mainApp.User("tabs")
	for _, category := range []string{"a", "b", "a,b", "c"} {
		event := user.Event("in " + category)
		event.Category = category
		d.publish(t, 0, event)
	}
	for query, want := range map[string]string{
		"category=c&category=a&category=c": "[in c in a]", "category=a,b": "[in a,b]", "category=&category=b": "[in b]",
	} {
		if got := eventIDs(d.list(t, user, query)); got != want {
			t.Errorf("%s lists %s", query, got)
		}
	}
	tooMany := "/v1/inbox?user=tabs"
	for i := range 21 {
		tooMany += fmt.Sprint("&category=", i)
	}
	d.call(t, "GET", tooMany, "").expectError(t, 400, "invalid_field", "category")
}

func readingCreatesNoInbox(t *testing.T, d *deployment) {
	const who = "?tenant=peeked&user=1"
	if got := d.call(t, "GET", "/v1/inbox"+who+"&peek=true", "").expect(t, 200, `"items":[]`); contains(got.body, `"cursor"`) == nil {
		t.Fatalf("got %s", got.body)
	}
	d.call(t, "GET", "/v1/inbox"+who+"&peek=maybe", "").expectError(t, 400, "invalid_field", "peek")
	d.call(t, "GET", "/v1/inbox/preferences"+who, "").expect(t, 200, `"version":0`)
	d.call(t, "GET", "/v1/users/topics"+who, "").expect(t, 200, `"topics":[]`)
	d.call(t, "POST", events, `{"id":"all","type":"t","tenant":"peeked","everyone":true}`).expect(t, 202)
	d.awaitReport(t, "all&tenant=peeked", `"status":"stored"`, `"recipients":0`)

	d.call(t, "GET", "/v1/inbox"+who, "").expect(t, 200, `"cursor"`)
	d.call(t, "GET", "/v1/inbox"+who+"&peek=true", "").expect(t, 200, `"cursor"`)
}

func TestConcurrentEventsOfAGroupAreCountedExactly(t *testing.T) {
	t.Parallel()
	const comments = 200
	d := startCluster(t, 3, nil)
	user := mainApp.User("42")
	stream := d.connect(t, 2, user, testclient.WebSocket)
	var publishers sync.WaitGroup
	for i := range comments {
		event := user.Event(fmt.Sprint("comment", i))
		event.Key, event.GroupTitle = "thread/7", "{count} new comments"
		publishers.Go(func() {
			// A busy machine may answer 503, and a repeat must not be counted again.
			if err := testclient.Retry(d.ctx, func() error { return errorOf(d.backend(i).Publish(d.ctx, event)) }); err != nil {
				t.Error(err)
			}
		})
	}
	publishers.Wait()
	page := d.list(t, user, "status=all")
	if len(page.Items) != 1 || page.Items[0].Count != comments || page.Items[0].Title != "200 new comments" || page.Counts.Unread != 1 {
		t.Fatalf("got %+v", page)
	}
	var mirror testclient.Mirror
	for mirror.Compare(page) != nil {
		frame, err := stream.Next(d.ctx)
		must(t, errors.Join(err, mirror.Apply(frame)))
	}
}

func errorOf[T any](_ T, err error) error { return err }
