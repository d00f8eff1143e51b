package conn

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/belfry-gateway/belfry/conn/poll"
)

type pollReply struct {
	Frames []received
	Cursor string
}

func (r *rig) poll(request Request, wait time.Duration) pollReply {
	r.t.Helper()
	body, err := r.hub.Poll(context.Background(), request, wait)
	if err != nil {
		r.t.Fatal(err)
	}
	return r.decodePoll(body)
}

func (r *rig) decodePoll(body []byte) (reply pollReply) {
	r.t.Helper()
	if err := json.Unmarshal(body, &reply); err != nil {
		r.t.Fatal(err)
	}
	if len(reply.Frames) > poll.MaxFrames || len(body) > poll.MaxBytes {
		r.t.Fatalf("a reply has %d frames and %d bytes", len(reply.Frames), len(body))
	}
	return reply
}

func (r *rig) expectPoll(cursor string, wait, takes time.Duration, frames string) string {
	r.t.Helper()
	began := time.Now()
	reply := r.poll(Request{Inbox: ada, Cursor: cursor}, wait)
	same(r.t, "frames", fmt.Sprint(reply.Frames), frames)
	within(r.t, began, takes, takes)
	return reply.Cursor
}

func TestPollAnswersWhenItShould(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		const wait = 55 * time.Second
		cursor := r.expectPoll("", wait, 0, "[synced]")
		same(t, "cursor", cursor, r.cursor(ada))
		same(t, "cursor", r.expectPoll(cursor, 0, 0, "[synced]"), cursor)
		same(t, "cursor", r.expectPoll(cursor, wait, wait, "[synced]"), cursor)

		time.AfterFunc(time.Second, func() { r.announce(liveMessage(acme.Key(), "to all")) })
		same(t, "cursor", r.expectPoll(cursor, wait, time.Second, "[synced live to all]"), cursor)
		time.AfterFunc(time.Second, func() { r.publish(ada, "1", "2") })
		cursor = r.expectPoll(cursor, wait, time.Second, "[synced notification 1 notification 2]")

		r.publish(ada, "3")
		cursor = r.expectPoll(cursor, wait, 0, "[notification 3 replayed synced]")
		same(t, "cursor", r.expectPoll("nonsense", wait, 0, "[reset malformed_cursor synced]"), cursor)

		time.AfterFunc(time.Second, func() { r.hub.Drain(context.Background(), time.Minute) })
		same(t, "cursor", r.expectPoll(cursor, wait, time.Second, "[synced close 1012 shutting_down]"), cursor)
		same(t, "slots", r.slots(ada), 0)
	})
}

func TestPollPassesOverItemsThatAreGone(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.publish(ada, numbered(500, "")...)
		for seq := range int64(500) {
			r.log.Forget(ada, seq+1)
		}
		same(t, "cursor", r.expectPoll("0", 0, 0, "[synced]"), r.cursor(ada))
	})
}

func TestPollKeepsToItsBoundsAndSkipsNothing(t *testing.T) {
	for name, titles := range map[string][]string{
		"many":    numbered(600, ""),
		"escaped": numbered(12, strings.Repeat("\x01", 30<<10)),
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, r *rig) {
				time.AfterFunc(time.Second, func() { r.publish(ada, titles...) })
				reply, next := pollReply{Cursor: "0"}, 0
				for next < len(titles) {
					reply = r.poll(Request{Inbox: ada, Cursor: reply.Cursor}, time.Minute)
					for _, f := range reply.Frames {
						if f.Kind == "notification" {
							same(t, fmt.Sprint("item ", next, " is in its place"), f.Item.Title == titles[next], true)
							next++
						}
					}
				}
				same(t, "the last frame has counts", reply.Frames[len(reply.Frames)-1].Counts != nil, true)
			})
		})
	}
}

func TestPollEndsWithItsContext(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		ctx, cancel := context.WithCancel(context.Background())
		time.AfterFunc(time.Second, func() {
			same(t, "slots while waiting", r.slots(ada), 1)
			cancel()
		})
		_, err := r.hub.Poll(ctx, Request{Inbox: ada, Cursor: "0"}, time.Minute)
		same(t, "error", err, context.Canceled)
		same(t, "slots", r.slots(ada), 0)
	})
}
