// Package presencetest is the behaviour that every presence.Tracker must show.
package presencetest

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/belfry-gateway/belfry/internal/identity"
	"github.com/belfry-gateway/belfry/presence"
)

// Cap is the limit that trackers under test must have.
const Cap = 3

// The verdicts that evict nobody.
var (
	Admitted = presence.Verdict{Admitted: true}
	Refused  = presence.Verdict{}
)

// Evicted is the verdict that admits at these connections' cost.
func Evicted(connections ...string) presence.Verdict {
	return presence.Verdict{Admitted: true, Evicted: connections}
}

// Inbox returns a user's inbox.
func Inbox(user string) identity.Inbox { return identity.Inbox{App: "app", Tenant: "t", User: user} }

// Claims returns a claim for each of a user's connections.
func Claims(user string, evict bool, connections ...string) []presence.Claim {
	claims := make([]presence.Claim, len(connections))
	for i, connection := range connections {
		claims[i] = presence.Claim{Inbox: Inbox(user), Connection: connection, Evict: evict}
	}
	return claims
}

// ExpectVerdicts makes the claims, and fails unless they get these verdicts.
func ExpectVerdicts(t *testing.T, tracker presence.Tracker, claims []presence.Claim, want ...presence.Verdict) {
	t.Helper()
	if got := tracker.Claim(t.Context(), claims); !reflect.DeepEqual(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

// ExpectCount fails unless the user has that many connections.
func ExpectCount(t *testing.T, tracker presence.Tracker, user string, want int) {
	t.Helper()
	if got, err := tracker.Count(t.Context(), []identity.Inbox{Inbox(user)}); err != nil || got[0] != want {
		t.Fatalf("counted %v, %v; want %d", got, err, want)
	}
}

// Run tests an implementation. Each call of open returns three replicas of a
// new deployment; a single node stands in for all three.
func Run(t *testing.T, open func(*testing.T) [3]presence.Tracker) {
	t.Run("the cap refuses until a slot is released", func(t *testing.T) {
		r := open(t)
		ExpectVerdicts(t, r[0], Claims("u", false, "a", "b"), Admitted, Admitted)
		ExpectVerdicts(t, r[1], Claims("u", false, "c", "d"), Admitted, Refused)
		ExpectVerdicts(t, r[0], Claims("u", true, "a"), Admitted)
		r[1].Release(Inbox("u"), "d")
		ExpectCount(t, r[1], "u", Cap)
		r[1].Release(Inbox("u"), "c")
		r[1].Release(Inbox("u"), "c")
		ExpectVerdicts(t, r[1], Claims("u", false, "e", "f"), Admitted, Refused)
		ExpectCount(t, r[2], "u", Cap)
	})
	t.Run("eviction takes the oldest slot, once", func(t *testing.T) {
		r := open(t)
		ExpectVerdicts(t, r[0], Claims("u", true, "z", "y", "x"), Admitted, Admitted, Admitted)
		ExpectVerdicts(t, r[1], Claims("u", true, "a", "b", "c", "d"), Evicted("z"), Evicted("y"), Evicted("x"), Evicted("a"))
		r[0].Release(Inbox("u"), "z")
		ExpectCount(t, r[0], "u", Cap)
		ExpectVerdicts(t, r[1], Claims("u", true, "a"), Refused)
	})
	t.Run("inboxes with like names are counted apart", func(t *testing.T) {
		r := open(t)
		inboxes := []identity.Inbox{
			{App: "app", Tenant: "a:b", User: "c"}, {App: "app", Tenant: "a", User: "b:c"},
			{App: "other", Tenant: "a", User: "b:c"}, {App: "app", Tenant: "{a}", User: "Zoë *"},
		}
		for i, inbox := range inboxes {
			for n := range i {
				ExpectVerdicts(t, r[n], []presence.Claim{{Inbox: inbox, Connection: fmt.Sprint(i, n)}}, Admitted)
			}
		}
		if got, err := r[0].Count(t.Context(), inboxes); err != nil || !slices.Equal(got, []int{0, 1, 2, 3}) {
			t.Fatalf("counted %v, %v", got, err)
		}
	})
	t.Run("simultaneous claims admit exactly the cap", func(t *testing.T) {
		r := open(t)
		var admitted atomic.Int64
		var claiming sync.WaitGroup
		for i := range 200 {
			claiming.Go(func() {
				if r[i%len(r)].Claim(t.Context(), Claims("u", false, strconv.Itoa(i)))[0].Admitted {
					admitted.Add(1)
				}
			})
		}
		if claiming.Wait(); admitted.Load() != Cap {
			t.Fatalf("admitted %d", admitted.Load())
		}
	})
	t.Run("a large batch is decided in order", func(t *testing.T) {
		var claims []presence.Claim
		var want []presence.Verdict
		for user := range 300 {
			claims = append(claims, Claims(strconv.Itoa(user), false, "a", "b", "c", "d")...)
			want = append(want, Admitted, Admitted, Admitted, Refused)
		}
		ExpectVerdicts(t, open(t)[0], claims, want...)
	})
}
