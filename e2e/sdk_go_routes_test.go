package e2e

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	belfry "github.com/belfry-gateway/belfry/sdk/go"
)

func TestGoSDKRoutes(t *testing.T) {
	t.Parallel()
	d := startSingle(t, nil)
	client := goClient(t, d.replica(0).URL)
	for name, use := range map[string]func(*testing.T, *deployment, *belfry.Client, string){
		"inbox": useInboxWithGo, "topics": useTopicsWithGo, "users": useUsersWithGo, "answers": useAnswersWithGo,
	} {
		t.Run(name, func(t *testing.T) { use(t, d, client, "tenant of "+name) })
	}
}

func useInboxWithGo(t *testing.T, d *deployment, client *belfry.Client, tenant string) {
	subscription, inbox := subscribeWithGo(t, d, tenant, "42", time.Hour), client.Inbox(tenant, "42")
	var frames []belfry.Frame
	for _, id := range []string{"a#1", "b", "c"} {
		_, err := client.Publish(d.ctx, belfry.Event{ID: id, Type: "t", Tenant: tenant, Users: []string{"42"}, Title: "x", Body: "y", Category: "news"})
		must(t, err)
		frames = append(frames, subscription.await(t, belfry.KindNotification))
	}
	must(t, client.Edit(d.ctx, tenant, "a#1", belfry.Edit{Title: new("edited"), Body: new("")}))
	if frame := subscription.await(t, belfry.KindUpdated); frame.Item.Title != "edited" || frame.Item.Body != "" {
		t.Fatalf("got %s", frame.Raw)
	}
	must(t, client.Retract(d.ctx, tenant, "c"))
	if frame := subscription.await(t, belfry.KindState); frame.Action != belfry.ActionDelete || !slices.Equal(frame.IDs, []string{frames[2].Item.ID}) {
		t.Fatalf("got %s", frame.Raw)
	}

	must(t, inbox.Ack(d.ctx, frames[1].Cursor))
	d.eventually(t, func() error {
		if report, err := client.Report(d.ctx, tenant, "b"); err != nil || report.Delivered != 1 || report.Seen != 0 {
			return errors.Join(fmt.Errorf("got %+v", report), err)
		}
		return nil
	})
	if counts, err := inbox.ActUpTo(d.ctx, belfry.ActionSeen, frames[1].Item.ID); err != nil || counts.Unseen != 0 || counts.Unread != 2 {
		t.Fatalf("got %+v, %v", counts, err)
	}
	_, err := inbox.Act(d.ctx, belfry.ActionRead, frames[0].Item.ID)
	must(t, err)
	if counts, err := inbox.CountsByCategory(d.ctx); err != nil || counts.Categories["news"].Unread != 1 {
		t.Fatalf("got %+v, %v", counts, err)
	}
	if page, err := inbox.List(d.ctx, belfry.ListQuery{Status: belfry.FilterRead}); err != nil || len(page.Items) != 1 || page.Items[0].EventID != "a#1" {
		t.Fatalf("got %+v, %v", page, err)
	}
}

func useTopicsWithGo(t *testing.T, d *deployment, client *belfry.Client, tenant string) {
	must(t, client.AddMembers(d.ctx, tenant, "project/7", "41", "42"))
	must(t, client.RemoveMembers(d.ctx, tenant, "project/7", "41"))
	if page, err := client.Members(d.ctx, tenant, "project/7", ""); err != nil || !slices.Equal(page.Users, []string{"42"}) || page.Next != "" {
		t.Fatalf("got %+v, %v", page, err)
	}
	subscription := subscribeWithGo(t, d, tenant, "42", time.Hour)
	result, err := client.Publish(d.ctx, belfry.Event{Type: "t", Tenant: tenant, Topic: "project/7"})
	must(t, err)
	if frame := subscription.await(t, belfry.KindNotification); frame.Item.EventID != result.ID || result.Status != belfry.StatusQueued {
		t.Fatalf("got %+v, then %s", result, frame.Raw)
	}
}

func useAnswersWithGo(t *testing.T, d *deployment, client *belfry.Client, tenant string) {
	subscription, inbox := subscribeWithGo(t, d, tenant, "42", time.Hour), client.Inbox(tenant, "42")
	event := belfry.Event{
		Type: "t", Tenant: tenant, Users: []string{"42"}, Category: "news", Actor: belfry.Actor{Name: "Ana"},
		Actions: []belfry.ItemAction{{ID: "yes", Label: "Yes", Style: belfry.StylePrimary}, {ID: "no", Label: "No"}},
	}
	_, err := client.Publish(d.ctx, event)
	must(t, err)
	id := subscription.await(t, belfry.KindNotification).Item.ID
	if result, err := inbox.Choose(d.ctx, id, "yes"); err != nil || result.Item.Chosen != "yes" || result.Item.Actor != event.Actor {
		t.Fatalf("got %+v, %v", result, err)
	}
	_, err = inbox.Choose(d.ctx, id, "no")
	expectReason(t, err, "already_chosen")
	_, err = inbox.Snooze(d.ctx, time.Now().Add(time.Hour), id)
	must(t, err)
	if page, err := inbox.List(d.ctx, belfry.ListQuery{Status: belfry.FilterSnoozed}); err != nil || len(page.Items) != 1 || page.Items[0].SnoozedUntil.IsZero() {
		t.Fatalf("got %+v, %v", page, err)
	}

	_, err = inbox.PatchPreferences(d.ctx, belfry.PreferencesPatch{
		Categories: map[string]*belfry.Switches{"news": {Inbox: new(false)}}, QuietHours: &belfry.QuietHours{From: "22:00", To: "07:00"},
	})
	must(t, err)
	if frame := subscription.await(t, belfry.KindPreferences); *frame.Preferences.Categories["news"].Inbox || frame.Preferences.QuietHours.To != "07:00" {
		t.Fatalf("got %s", frame.Raw)
	}
	_, err = client.Publish(d.ctx, event)
	must(t, err)
	if frame := subscription.await(t, belfry.KindNotification); !frame.Silent || !frame.Item.Muted {
		t.Fatalf("got %s", frame.Raw)
	}
	left, err := inbox.PatchPreferences(d.ctx, belfry.PreferencesPatch{Categories: map[string]*belfry.Switches{"news": nil}, QuietHours: &belfry.QuietHours{}})
	if err != nil || len(left.Categories) > 0 || left.QuietHours != (belfry.QuietHours{}) {
		t.Fatalf("got %+v, %v", left, err)
	}
}

func useUsersWithGo(t *testing.T, d *deployment, client *belfry.Client, tenant string) {
	for _, user := range []string{"41", "42"} {
		_, err := client.Publish(d.ctx, belfry.Event{Type: "t", Tenant: tenant, Users: []string{user}})
		must(t, err)
	}
	subscription := subscribeWithGo(t, d, tenant, "42", time.Hour)
	if users, err := client.Presence(d.ctx, tenant, "41", "42"); err != nil || users[0].Online || users[1].Connections != 1 {
		t.Fatalf("got %+v, %v", users, err)
	}
	must(t, client.EraseUser(d.ctx, tenant, "42"))
	subscription.await(t, belfry.KindReset)

	// The subscriber outlasts a revocation with a newer token, but obeys a disconnect.
	must(t, client.Revoke(d.ctx, tenant, "42"))
	must(t, contains(subscription.await(t, belfry.KindClose).Reason, "token_revoked"))
	subscription.await(t, belfry.KindSynced)
	must(t, client.Disconnect(d.ctx, tenant, "42"))
	if closed, ok := errors.AsType[*belfry.ClosedError](<-subscription.ended); !ok || closed.Code != 4403 {
		t.Fatalf("ended with %v", closed)
	}

	expectReason(t, client.EraseTenant(d.ctx, ""), "missing_field")
	must(t, client.EraseTenant(d.ctx, tenant))
	if counts, err := client.Inbox(tenant, "41").Counts(d.ctx); err != nil || counts.Unread != 0 {
		t.Fatalf("got %+v, %v", counts, err)
	}
}
