package inboxtest

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/identity"
)

var preferenceTests = []test{
	{"preferences are merged, and logged once", patchedPreferences},
	{"devices keep each other's preferences", concurrentPreferences},
	{"muted items are stored without a badge or an escalation", muting},
	{"preferences outlast retention, and go with an erasure", preferencesRemoved},
}

const muteAll = `{"categories":{"*":{"inbox":false}}}`

func (f *fixture) prefer(id identity.Inbox, patch string) inbox.Preferences {
	f.Helper()
	preferences, err := f.store.PatchPreferences(f.ctx, id, []byte(patch), nil)
	f.must(err)
	return preferences
}

func (f *fixture) preferences(id identity.Inbox) inbox.Preferences {
	f.Helper()
	preferences, err := f.store.Preferences(f.ctx, id)
	f.must(err)
	return preferences
}

func patchedPreferences(f *fixture) {
	want := inbox.Preferences{Categories: map[string]inbox.Switches{}, Topics: map[string]inbox.Switches{}}
	equal(f, "at first", f.preferences(alice), want)
	equal(f, "a patch without effect", f.prefer(alice, `{"topics":{"a":{"inbox":null}},"categories":null}`), want)
	refused := errors.New("refused")
	_, err := f.store.PatchPreferences(f.ctx, alice, []byte(muteAll), func(*inbox.Preferences) error { return refused })
	f.fails(err, refused)
	for _, patch := range []string{`{"topics":7}`, `[1]`, `{`} {
		_, err = f.store.PatchPreferences(f.ctx, alice, []byte(patch), nil)
		f.fails(err, inbox.ErrRolledBack)
	}
	equal(f, "inboxes", f.rows("belfry_heads"), 0)

	f.prefer(alice, `{"categories":{"a":{"inbox":false,"email":true},"b":{"push":false}},"quiet_hours":{"from":"22:00","to":"07:00"}}`)
	const patch = `{"categories":{"a":{"inbox":null},"b":{"push":null}},"topics":{"<\u0000>":{"inbox":false}},"quiet_hours":{"to":"08:00"}}`
	want.Categories["a"], want.Topics["<\x00>"] = inbox.Switches{Email: new(true)}, inbox.Switches{Inbox: new(false)}
	want.QuietHours, want.Version = inbox.QuietHours{From: "22:00", To: "08:00"}, 2
	equal(f, "the result", f.prefer(alice, patch), want)
	equal(f, "the same again", f.prefer(alice, patch), want)
	entries := []inbox.Entry{{Position: f.head(alice).Position, Kind: inbox.EntryPreferences, Preferences: []byte(
		`{"categories":{"a":{"email":true}},"topics":{"<\u0000>":{"inbox":false}},"quiet_hours":{"from":"22:00","to":"08:00"}}`)}}
	equal(f, "the announced entry", f.takeCommits()[1].Changes[0].Entries, entries)
	f.reopen()
	equal(f, "after a restart", f.preferences(alice), want)
	equal(f, "the replayed entries", f.replay(fromFloor(alice)).Entries, entries)

	small := fromFloor(alice)
	small.MaxBytes = 10
	equal(f, "a page without room for them", f.replay(small).Reached.Seq, 1)
}

func concurrentPreferences(f *fixture) {
	stores := []inbox.Store{f.store, f.replica()}
	var devices errgroup.Group
	for i, topic := range numbered("t", 8) {
		devices.Go(func() error {
			_, err := stores[i%2].PatchPreferences(f.ctx, alice, fmt.Appendf(nil, `{"topics":{%q:{"inbox":false}}}`, topic), nil)
			return err
		})
	}
	f.must(devices.Wait())
	equal(f, "topics", len(f.preferences(alice).Topics), 8)
}

func muting(f *fixture) {
	users := map[string]struct{ patch, muted string }{
		"category": {`{"categories":{"red":{"inbox":false}}}`, "red red-topic"},
		"default":  {`{"categories":{"*":{"inbox":false},"red":{"inbox":true},"blue":{"push":true}}}`, "blue none star topic"},
		"topic":    {`{"topics":{"news":{"inbox":false},"red":{"inbox":false}},"categories":{"red":{"inbox":true}}}`, "red-topic topic"},
		"both":     {`{"topics":{"news":{"inbox":true}},"categories":{"red":{"inbox":false}}}`, "red red-topic"},
		"email":    {`{"categories":{"*":{"email":false}}}`, ""},
	}
	var names []string
	for user, settings := range users {
		names = append(names, user)
		f.prefer(acme.Inbox(user), settings.patch)
	}
	f.must(f.store.ChangeMembers(f.ctx, news, names, nil))
	in := func(category string, event *inbox.Event) *inbox.Event {
		event.Category, event.Required = category, strings.HasPrefix(event.ID, "required")
		return escalated(event, 0, inbox.ReceiptRead)
	}
	events := []*inbox.Event{
		in("red", Event("red", names...)), in("blue", keyed("blue", "k", names...)), in("", Event("none", names...)),
		in("*", Event("star", names...)), in("red", Event("required", names...)),
		in("", toTopic(Event("topic"))), in("red", toTopic(Event("red-topic"))), in("red", toTopic(Event("required-topic"))),
	}
	_, err := appendInTurn(f.ctx, f.replica(), events...)
	f.must(err)
	destination := &sender{}
	f.start(f.store, inbox.Background{Webhooks: destination, WebhookApps: []string{"shop"}})
	f.awaitJobs()
	posted := map[string]bool{}
	for _, webhook := range destination.seen() {
		posted[webhook.Inbox.User+webhook.Item.EventID] = true
	}
	for user, settings := range users {
		c := &client{id: acme.Inbox(user)}
		f.must(c.relist(f.ctx, f.store))
		var muted []string
		for _, item := range c.items {
			if item.Muted {
				muted = append(muted, item.EventID)
			}
			equal(f, "archived, and escalated", []bool{item.Archived, posted[user+item.EventID]}, []bool{item.Muted, !item.Muted})
		}
		slices.Sort(muted)
		equal(f, user, []any{len(c.items), strings.Join(muted, " ")}, []any{len(events), settings.muted})
		_, categories := c.recount()
		equal(f, "categories", f.categories(c.id), categories)
	}

	f.prefer(acme.Inbox("default"), `{"categories":null}`)
	f.publish(Event("heard", "default"))
	equal(f, "muted after the preference is gone", f.newest("default").Muted, false)
}

func preferencesRemoved(f *fixture) {
	const patch = `{"topics":{"secret":{"inbox":false}},"categories":{"*":{"inbox":false}}}`
	want := f.prefer(alice, patch)
	f.prefer(other.Inbox("bob"), patch)
	f.start(f.store, inbox.Background{MaxAge: tick})
	f.eventually("pruning", func() bool { return f.rows("belfry_entries") == 0 })
	f.must(f.store.Stop(f.ctx))
	equal(f, "after pruning", f.preferences(alice), want)

	f.publish(with(Event("theirs", "bob"), func(e *inbox.Event) { e.Tenant = other }))
	f.snooze(other.Inbox("bob"), time.Now().Add(time.Hour), 2)
	f.eraseUser(alice)
	equal(f, "after one erasure", f.tablesWith("secret"), []string{"belfry_preferences"})
	f.eraseTenant(other)
	equal(f, "after both", f.rows("belfry_preferences")+f.rows("belfry_tasks"), 0)
	f.publish(Event("new", "alice"))
	equal(f, "muted in a new inbox", f.newest("alice").Muted, false)
}
