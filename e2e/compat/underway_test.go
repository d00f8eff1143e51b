//go:build compat

package compat

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/belfry-gateway/belfry/internal/testkit/testclient"
)

// The release fans out, edits and erases 100 inboxes in its first chunk, and expires 300.
const (
	firstChunk  = 100
	fanoutCrowd = firstChunk + 10
	sweepCrowd  = 3*firstChunk + 10
)

// lead is how far ahead work is timed that must not be due when the release ends.
const lead = 15 * time.Second

// A job begins work on the released gateway and shows that it is under way. It
// returns the check that the work was finished.
type job func(t *testing.T, s *site) (finished func())

func TestWorkUnderWayIsFinished(t *testing.T) {
	t.Parallel()
	onBothStores(t, func(t *testing.T, store settings) { finishWork(t, newSite(t, store), func() {}) })
}

func TestWorkUnderWayIsFinishedAfterACopyToPostgres(t *testing.T) {
	t.Parallel()
	single, cluster := sqliteSettings(t), postgresSettings(t)
	s := newSite(t, single)
	finishWork(t, s, func() {
		s.current = prepare(t, "", cluster.With(s.hooks.Settings(shop)))
		command := exec.CommandContext(patiently(t), s.current.Command[0], "copy", "--from", single["data_dir"].(string), "--to", cluster["postgres.url"].(string))
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
	})
}

// finishWork calls between while neither build runs.
func finishWork(t *testing.T, s *site, between func()) {
	must(t, s.released.Start())
	var checks []func()
	for _, begin := range []job{deadEscalation, fanouts, overdueSchedule, changes, erasures, retriedEscalation, dueEscalations, timers} {
		checks = append(checks, begin(t, s))
	}
	s.released.Kill()
	for _, stillUnderWay := range s.atKill {
		must(t, stillUnderWay())
	}
	s.tables.clearObstacles(t)
	s.hooks.AcceptAll()
	between()
	s.upgrade(t)
	for _, finished := range checks {
		finished()
	}
	must(t, s.hooks.Check())
}

// publishTimed sets one of an event's times a moment ahead. If a slow gateway finds
// that it has passed, it refuses the event or meets the obstacle, and gets more time.
func (s *site) publishTimed(t *testing.T, event *testclient.Event, at *time.Time) {
	t.Helper()
	var ahead time.Duration
	eventually(t, func() error {
		ahead += time.Second
		*at = time.Now().Add(ahead)
		_, err := s.backend.Publish(patiently(t), event)
		if reasonOf(err) == "id_conflict" {
			return nil // An earlier attempt was stored after all.
		}
		return err
	})
}

// fanouts leaves a topic's, a tenant's and a wide schedule's fan-out after one chunk.
func fanouts(t *testing.T, s *site) func() {
	const tenant = "fan-outs"
	users := crowd(fanoutCrowd)
	s.join(t, tenant, "all", users)
	s.tables.obstruct(t, userOf(tenant, users[len(users)-1]), noNewItem)
	events := []testclient.Event{
		{ID: "to a topic", Topic: "all", Escalate: &testclient.Escalate{After: "1ms"}},
		{ID: "to everyone", Everyone: true, Key: "k"},
		{ID: "to many, later", Users: users},
	}
	for _, event := range events {
		event.Type, event.Tenant, event.Title = "t", tenant, event.ID
		if event.Users == nil {
			s.publish(t, event)
		} else {
			s.publishTimed(t, &event, &event.DeliverAt)
		}
	}
	for _, event := range events {
		eventually(t, func() error {
			progress := s.progress(t, tenant, event.ID)
			// Beside the new build, either may take the chunks, and they may differ in size.
			if s.current.PID() != 0 && !strings.HasPrefix(progress, "stored") {
				progress, _, _ = strings.Cut(progress, " ")
				return equal("the event "+event.ID, progress == "queued" || progress == "scheduled", true)
			}
			return equal("the event "+event.ID, progress, fmt.Sprint("queued ", firstChunk))
		})
	}
	return func() {
		for _, event := range events {
			s.awaitProgress(t, tenant, event.ID, fmt.Sprint("stored ", len(users)))
		}
		for _, name := range users {
			user := userOf(tenant, name)
			page := s.list(t, user)
			titles := map[string]bool{}
			for _, item := range page.Items {
				titles[item.Title] = true
			}
			must(t, errors.Join(equal("the titles of "+name, len(titles), 3), equal("the counts of "+name, page.Counts, testclient.Counts{Unread: 3, Unseen: 3, Version: 3})))
			s.awaitAccepted(t, user, "to a topic")
		}
	}
}

// overdueSchedule leaves a schedule that is due, and has reached nobody.
func overdueSchedule(t *testing.T, s *site) func() {
	user := userOf("overdue", "ann")
	s.list(t, user)
	s.tables.obstruct(t, user, noNewItem)
	event := user.Event("overdue")
	s.publishTimed(t, &event, &event.DeliverAt)
	must(t, equal("the items of an obstructed inbox", len(s.list(t, user).Items), 0))
	s.atKill = append(s.atKill, func() error { return equal("that the schedule is overdue", time.Now().After(event.DeliverAt), true) })
	return func() {
		s.awaitProgress(t, user.Tenant, event.ID, "stored 1")
		must(t, equal("the overdue item", s.item(t, user, event.ID).Title, event.Title))
	}
}

// changes leaves an expiry, an edit and a retraction that have reached only some inboxes.
func changes(t *testing.T, s *site) func() {
	const tenant = "changes"
	users := crowd(sweepCrowd)
	first, last := userOf(tenant, users[0]), userOf(tenant, users[len(users)-1])
	for _, id := range []string{"edited", "retracted"} {
		s.publish(t, testclient.Event{ID: id, Type: "t", Tenant: tenant, Users: users, Title: id})
	}
	s.tables.obstruct(t, last, noChangedItem)
	expiring := testclient.Event{ID: "expired", Type: "t", Tenant: tenant, Users: users}
	s.publishTimed(t, &expiring, &expiring.ExpiresAt)
	// A list may show a change before it has reached the inbox. The version cannot.
	awaitVersions := func(ofFirst int64) {
		t.Helper()
		eventually(t, func() error { return equal("the first inbox's version", s.list(t, first).Version, ofFirst) })
		must(t, equal("the last inbox's version", s.list(t, last).Version, 3))
	}
	awaitVersions(4)
	s.attempt(t, http.MethodPatch, "/v1/events", eventQuery(tenant, "edited"), `{"title":"corrected"}`, func() { awaitVersions(5) })
	s.attempt(t, http.MethodDelete, "/v1/events", eventQuery(tenant, "retracted"), nil, func() { awaitVersions(6) })
	before := s.list(t, last)
	return func() {
		for _, name := range users {
			eventually(t, func() error {
				page := s.list(t, userOf(tenant, name))
				if len(page.Items) != 1 || page.Items[0].Title != "corrected" || page.Counts.Unread != 1 {
					return fmt.Errorf("%s holds %+v", name, page)
				}
				return nil
			})
		}
		// A client that was connected learns of all three.
		eventually(t, func() error {
			var reply struct{ Frames []testclient.Frame }
			_, err := last.Client(s.current.URL).Do(patiently(t), http.MethodGet, "/v1/poll", url.Values{"cursor": {before.Cursor}, "wait": {"0"}}, nil, &reply)
			updated, deleted := 0, 0
			for _, frame := range reply.Frames {
				if deleted += len(frame.IDs); frame.Kind == testclient.KindUpdated {
					updated++
				}
			}
			return errors.Join(err, equal("the edits replayed", updated, 1), equal("the deletions replayed", deleted, 2))
		})
	}
}

// attempt keeps making a call that an obstacle keeps from finishing, until begun returns.
func (s *site) attempt(t *testing.T, method, path string, query url.Values, body any, begun func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = testclient.Retry(ctx, func() error {
			_, err := s.backend.Do(ctx, method, path, query, body, nil)
			return err
		})
	}()
	defer func() {
		cancel()
		<-ended
	}()
	begun()
}

// erasures leaves a user whose events are still stored, and a tenant with some of its inboxes.
func erasures(t *testing.T, s *site) func() {
	leaver, stayer := userOf("erasures", "leaver"), userOf("erasures", "stayer")
	shared := leaver.Event("shared")
	shared.Users = append(shared.Users, stayer.Name)
	s.publish(t, shared)
	s.publish(t, leaver.Event("private"))
	s.tables.obstruct(t, leaver, noErasedItem)
	s.attempt(t, http.MethodDelete, "/v1/users", leaver.Query(), nil, func() { s.awaitUnread(t, leaver, 0) })
	must(t, equal("the erased user's event", s.progress(t, leaver.Tenant, "private"), "stored 1"))

	const tenant = "closed"
	users := crowd(sweepCrowd)
	first, last := userOf(tenant, users[0]), userOf(tenant, users[len(users)-1])
	s.publish(t, testclient.Event{ID: "farewell", Type: "t", Tenant: tenant, Users: users})
	s.join(t, tenant, "all", users[len(users)-1:])
	s.tables.obstruct(t, last, noErasedInbox)
	s.attempt(t, http.MethodDelete, "/v1/tenants", url.Values{"tenant": {tenant}}, nil, func() { s.awaitUnread(t, first, 0) })
	s.awaitUnread(t, last, 1)

	// Nobody repeats the calls: the new build must go on by itself.
	return func() {
		s.awaitProgress(t, leaver.Tenant, "private", "unknown")
		must(t, equal("the item of a user who stays", s.item(t, stayer, "shared").Title, "shared"))
		s.awaitProgress(t, tenant, "farewell", "unknown")
		for _, name := range users {
			s.awaitUnread(t, userOf(tenant, name), 0)
		}
		var members struct{ Users []string }
		s.call(t, http.MethodGet, "/v1/topics/members", url.Values{"tenant": {tenant}, "topic": {"all"}}, nil, &members)
		must(t, equal("an erased tenant's members", strings.Join(members.Users, " "), ""))
	}
}

func (s *site) awaitUnread(t *testing.T, user testclient.User, want int64) {
	t.Helper()
	eventually(t, func() error {
		var counts testclient.Counts
		s.call(t, http.MethodGet, "/v1/inbox/counts", user.Query(), nil, &counts)
		return equal("the unread count of "+user.Name, counts.Unread, want)
	})
}

// timers leaves a schedule, an expiry and escalations that are not yet due.
func timers(t *testing.T, s *site) func() {
	due := time.Now().Add(lead)
	s.atKill = append(s.atKill, func() error { return equal("that the timers are not yet due", time.Now().Before(due), true) })
	user, acker := userOf("timers", "ann"), userOf("timers", "bob")
	scheduled, cancelled, expiring := escalating(user, "scheduled", "1ms", ""), user.Event("cancelled"), user.Event("expiring")
	scheduled.DeliverAt, cancelled.DeliverAt, expiring.ExpiresAt = due, due, due
	s.call(t, http.MethodPost, "/v1/events/batch", nil, map[string]any{"events": []testclient.Event{
		scheduled, cancelled, expiring, escalating(user, "tomorrow", "24h", ""),
		escalating(user, "heeded", lead.String(), "read"), escalating(acker, "acked", lead.String(), "delivered"),
		escalating(user, "ignored", lead.String(), "seen"),
	}}, nil)
	s.call(t, http.MethodPatch, "/v1/events", eventQuery(user.Tenant, scheduled.ID), `{"title":"edited in time"}`, nil)
	s.call(t, http.MethodDelete, "/v1/events", eventQuery(user.Tenant, cancelled.ID), nil, nil)
	s.call(t, http.MethodPost, "/v1/inbox/ack", acker.Query(), map[string]any{"cursor": s.list(t, acker).Cursor}, nil)
	s.act(t, user, "read", "heeded")
	must(t, equal("the items before their time", len(s.list(t, user).Items), 4))
	return func() {
		s.awaitAccepted(t, user, scheduled.ID)
		s.awaitAccepted(t, user, "ignored")
		must(t, equal("the scheduled item", s.item(t, user, scheduled.ID).Title, "edited in time"))
		eventually(t, func() error { return equal("the expired item", s.item(t, user, expiring.ID).ID, "") })
		// By the time of this one, a wrong post would have come.
		s.publish(t, escalating(user, "last", "2s", ""))
		s.awaitAccepted(t, user, "last")
		must(t, equal("the cancelled item", s.item(t, user, cancelled.ID).ID, ""))
		for _, id := range []string{scheduled.ID, "ignored"} {
			must(t, equal("that "+id+" was posted early", s.hooks.Posts(user.String(), id).First.Before(due), false))
		}
		for id, owner := range map[string]testclient.User{"tomorrow": user, "heeded": user, "cancelled": user, "acked": acker} {
			must(t, equal("the posts for "+id, s.hooks.Posts(owner.String(), id).Attempts, 0))
		}
	}
}
