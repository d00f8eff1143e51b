package e2e

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/belfry-gateway/belfry/internal/testkit/testclient"
)

func TestASnoozedItemReturnsOnceAcrossARestartUnlessItIsGone(t *testing.T) {
	t.Parallel()
	inBothModes(t, nil, func(t *testing.T, d *deployment) {
		user, erased := mainApp.User("42"), mainApp.User("erased")
		owners := map[string]testclient.User{"kept": user, "retracted": user, "erased": erased}
		snooze := func(id string, until time.Time) error {
			return errorOf(d.client(1, owners[id]).Snooze(d.ctx, until, d.itemOf(t, owners[id], id).ID))
		}
		for id, owner := range owners {
			d.publish(t, 0, owner.Event(id))
			must(t, snooze(id, time.Now().Add(time.Hour)))
		}
		first := d.itemOf(t, user, "kept")

		// Everything falls due while no replica runs. A machine that is too slow for that tries a longer lead.
		var until time.Time
		var before testclient.Page
		for lead := 2 * time.Second; ; lead *= 2 {
			expiring := user.Event(fmt.Sprint("expired after ", lead))
			until = time.Now().Add(lead)
			expiring.ExpiresAt, owners[expiring.ID] = until.Add(-time.Millisecond), user
			d.publish(t, 0, expiring)
			err := errors.Join(snooze(expiring.ID, until), snooze("kept", until), snooze("retracted", until), snooze("erased", until))
			if time.Until(until) > lead/2 {
				must(t, err)
				break
			}
			must(t, d.backend(0).Retract(d.ctx, "", expiring.ID))
			first = d.itemOf(t, user, "kept")
		}
		must(t, d.backend(0).Retract(d.ctx, "", "retracted"))
		d.call(t, "DELETE", "/v1/users?user=erased", "").expect(t, 204)
		if before = d.list(t, user, "status=snoozed"); len(before.Items) != 2 || before.Counts.Unread != 0 {
			t.Fatalf("got %+v", before)
		}
		for _, replica := range d.replicas {
			replica.Kill()
		}
		time.Sleep(time.Until(until))
		for _, replica := range d.replicas {
			must(t, replica.Launch())
		}
		for _, replica := range d.replicas {
			must(t, replica.AwaitUp())
		}

		stream := d.dial(t, d.client(1, user), testclient.SSE, before.Cursor)
		if frame := d.awaitDefined(t, stream, testclient.KindNotification); frame.Replaces != first.ID || frame.Item.EventID != "kept" ||
			frame.Item.Read || frame.Item.Archived || frame.Item.SnoozedUntil != "" {
			t.Fatalf("got %s", frame.Raw)
		}
		// Whatever else was due would return before a later snooze does.
		owners["later"] = user
		d.publish(t, 0, user.Event("later"))
		d.eventually(t, func() error { return snooze("later", time.Now().Add(time.Second)) })
		d.expectEvents(t, stream, "later", "later")
		d.eventually(t, func() error { return contains("<"+d.listed(t, user)+">", "<kept later>") })
		if page := d.list(t, erased, "status=all&peek=true"); page.Cursor != "" {
			t.Fatalf("the erased user has %+v", page)
		}
		d.awaitReport(t, "kept", `"recipients":1`)
	})
}
