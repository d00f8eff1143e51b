package testhistory

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/belfry-gateway/belfry/internal/testkit/testclient"
)

const (
	churnWriters = 6
	churnTopic   = "all"
)

// Churn changes a few inboxes in every way that the API has, from several writers
// at once. They pick from few ids and keys, so that they collide.
type Churn struct {
	URLs []string
	// Users are of one app, in the default tenant.
	Users []testclient.User
	// Steps is how many changes each writer makes.
	Steps int
	Seed  uint64
}

// Run returns when the writers have finished. Expiries, broadcasts and snoozes go on for a moment.
func (c Churn) Run(ctx context.Context) error {
	var writing sync.WaitGroup
	failures := make([]error, churnWriters)
	for i := range churnWriters {
		random := rand.New(rand.NewPCG(c.Seed, uint64(100+i)))
		writing.Go(func() {
			for step := 0; step < c.Steps && failures[i] == nil; step++ {
				if err := c.change(ctx, random, step); err != nil && !isCollision(err) {
					failures[i] = fmt.Errorf("writer %d, step %d: %w", i, step, err)
				}
			}
		})
	}
	writing.Wait()
	return errors.Join(failures...)
}

// isCollision accepts what another writer, or a slow machine, may cause. That is never a deadlock's 5xx.
func isCollision(err error) bool {
	refusal, refused := errors.AsType[*testclient.Error](err)
	reasons := []string{"event_not_found", "item_not_found", "id_conflict", "event_expired", "already_chosen", "not_scheduled"}
	return refused && (slices.Contains(reasons, refusal.Reason) ||
		refusal.Reason == "invalid_field" && (refusal.Field == "action" || refusal.Field == "until"))
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func shortly(random *rand.Rand) time.Time {
	return time.Now().Add(time.Duration(200+random.IntN(800)) * time.Millisecond)
}

var yesOrNo = []testclient.Action{{ID: "yes", Label: "Yes", Style: "primary"}, {ID: "no", Label: "No"}}

func (c Churn) change(ctx context.Context, random *rand.Rand, step int) (err error) {
	address, user := oneOf(random, c.URLs...), oneOf(random, c.Users...)
	backend, id := user.App.Backend(address), fmt.Sprint("e", max(0, 4*step-random.IntN(12)))
	switch choice := random.IntN(100); {
	case choice < 42:
		_, err = backend.Publish(ctx, c.event(random, id))
	case choice < 52:
		err = backend.Edit(ctx, "", id, oneOf(random,
			map[string]any{"title": fmt.Sprint("edit ", random.Int())},
			map[string]any{"actor": testclient.Actor{Name: fmt.Sprint("actor ", random.Int())}},
			map[string]any{"actions": yesOrNo[:random.IntN(3)]},
			map[string]any{"deliver_at": shortly(random)},
		))
	case choice < 56:
		err = backend.Retract(ctx, "", id)
	case choice < 57 && step < c.Steps*3/5:
		_, err = backend.Do(ctx, http.MethodDelete, "/v1/users", user.Query(), nil, nil)
	case choice < 61:
		change := map[string][]string{oneOf(random, "add", "add", "remove"): {user.Name}}
		_, err = backend.Do(ctx, http.MethodPost, "/v1/topics/members", url.Values{"topic": {churnTopic}}, change, nil)
	case choice < 67:
		entry := oneOf(random, `"categories": {"a"`, `"categories": {"b"`, `"categories": {"*"`, `"topics": {"`+churnTopic+`"`)
		_, err = user.Client(address).PatchPreferences(ctx, "{"+entry+": "+oneOf(random, `{"inbox": false}`, `{"inbox": true}`, "null")+"}}")
	default:
		err = actAtRandom(ctx, user.Client(address), random)
	}
	return err
}

func (c Churn) event(random *rand.Rand, id string) testclient.Event {
	event := testclient.Event{ID: id, Type: "t", Title: id, Category: oneOf(random, "", "a", "b"), Actions: oneOf(random, yesOrNo, yesOrNo, nil)}
	for _, i := range random.Perm(len(c.Users))[:1+random.IntN(len(c.Users))] {
		event.Users = append(event.Users, c.Users[i].Name)
	}
	if random.IntN(2) == 0 {
		event.Actor.ID = oneOf(random, c.Users...).Name
	}
	if random.IntN(4) == 0 {
		event.Topic, event.Except, event.Users = churnTopic, event.Users[1:], nil
	}
	if random.IntN(3) == 0 {
		event.Key, event.GroupTitle = fmt.Sprint("k", random.IntN(3)), oneOf(random, "{count} in all", "{count} in all", "")
	}
	switch random.IntN(8) {
	case 0:
		event.ExpiresAt = shortly(random)
	case 1:
		event.DeliverAt = shortly(random)
	}
	return event
}

func actAtRandom(ctx context.Context, client testclient.API, random *rand.Rand) error {
	listed, err := client.List(ctx, url.Values{"status": {"all"}})
	if err != nil || len(listed.Items) == 0 {
		return err
	}
	item := func() string { return oneOf(random, listed.Items...).ID }
	action := oneOf(random, "seen", "read", "unread", "archive", "unarchive", "delete")
	switch random.IntN(10) {
	case 0, 1:
		_, err = client.Choose(ctx, item(), oneOf(random, yesOrNo...).ID)
	case 2, 3:
		_, err = client.Snooze(ctx, oneOf(random, shortly(random), time.Now().Add(time.Hour)), item(), item())
	case 4:
		_, err = client.Act(ctx, "click", item(), item())
	case 5:
		_, err = client.ActUpTo(ctx, action, item())
	default:
		_, err = client.Act(ctx, action, item(), item())
	}
	return err
}

// AwaitsNoSnooze fails while one of a churn's short snoozes has yet to end.
func AwaitsNoSnooze(listed testclient.Page) error {
	for _, item := range listed.Items {
		if until, err := time.Parse(time.RFC3339, item.SnoozedUntil); err == nil && time.Until(until) < time.Minute {
			return fmt.Errorf("the item %s has not returned from its snooze until %s", item.ID, item.SnoozedUntil)
		}
	}
	return nil
}
