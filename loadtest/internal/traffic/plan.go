// Package traffic holds the scenarios that show whether the store is fair and
// bounded under real traffic: keys and escalations, several tenants, a distant
// Postgres and stuck locks. A loss, a repeat or work that never ends is an error;
// the rest are figures with targets.
package traffic

import (
	"time"

	"github.com/belfry-gateway/belfry/internal/testkit/testgateway"
	"github.com/belfry-gateway/belfry/loadtest/internal/system"
)

// Plan says which scenarios to run, and at what sizes. Its tags make the flags.
type Plan struct {
	Scenarios []string `arg:"" enum:"${store}" help:"Any of ${store}. By default, all." optional:""`

	Released string        `help:"A release's binary, which takes turns with Belfry in mixed and flood." placeholder:"FILE" type:"existingfile"`
	Patience time.Duration `default:"2m" help:"How long to wait for something that must happen."`
	Lead     time.Duration `default:"5s" help:"How far ahead timed work is due. It doubles if publishing it takes longer."`

	Publishers   int           `default:"64"    help:"Publishers in mixed, mixed-far and muted-mixed."`
	Users        int           `default:"2000"  help:"Users in mixed, mixed-far, muted-mixed and flood's batches."`
	Flooders     int           `default:"16"    help:"A's publishers in flood."`
	Batch        int           `default:"1000"  help:"Events in each of flood's batches."`
	Recipients   int           `default:"10000" help:"Users of a wide event in flood and fair-escalations."`
	Due          int           `default:"20000" help:"Reminders, and expiries, in due."`
	Members      int           `default:"5000" help:"Members of A's topic in fair-fanout."`
	Audience     int           `default:"200000" help:"Members of each topic in muted-fanout."`
	TopicEvents  int           `default:"100" help:"A's events in fair-fanout."`
	Escalating   int           `default:"10" help:"A's wide events in fair-escalations."`
	Hold         time.Duration `default:"12s" help:"How long held-inbox keeps its locks once the work is due."`
	Blocked      int           `default:"32" help:"Publishers to the held inbox in held-busy."`
	Bodies       int           `default:"200" help:"Batches at once in big-bodies."`
	BodyEvents   int           `default:"130" help:"Events of 64 KB in each of them."`
	UnreadLists  int           `default:"100" help:"Lists that one token leaves unread in big-lists."`
	SlowReaders  int           `default:"200" help:"Users who read a list at 1 MB/s in big-lists."`
	ListItems    int           `default:"200" help:"Items of 64 KB in each list."`
	BodyBudget   string        `help:"limits.body_budget in big-bodies and big-lists, if not the default." placeholder:"SIZE"`
	Replacements int           `default:"50000" help:"Events with one key in log-bound."`
	Toggles      int           `default:"5000" help:"Changes between read and unread in log-bound."`
	Retained     int           `default:"1000" help:"retention.items_per_inbox in log-bound."`
	Categories   int           `default:"10000" help:"Items in each inbox in categories."`
	Skew         time.Duration `default:"20s" help:"How far Postgres's clock is behind in clock-skew, in whole seconds."`
	Searched     int           `default:"2000" help:"Items that each list in sqlite-wal looks through."`
	Reading      time.Duration `default:"30s" help:"How long sqlite-wal runs."`
}

// scenario is a few parts, each on new processes and empty stores.
type scenario struct {
	name  string
	parts []part
	setup system.Setup
	// repeated scenarios measure rates or latencies, and so have --runs runs.
	repeated bool
	// compared scenarios run on the released binary too.
	compared bool
}

func (p Plan) scenarios() []scenario {
	far := system.Setup{Far: true}
	bounded := system.Setup{Settings: testgateway.Settings{"retention.items_per_inbox": p.Retained}}
	var budgeted system.Setup
	if p.BodyBudget != "" {
		budgeted.Settings = testgateway.Settings{"limits.body_budget": p.BodyBudget}
	}
	return []scenario{
		{name: "mixed", parts: []part{mixed}, repeated: true, compared: true},
		{name: "mixed-far", parts: []part{mixedFar}, setup: far, repeated: true},
		{name: "muted-mixed", parts: []part{mutedMixed}, repeated: true},
		{name: "muted-fanout", parts: []part{mutedFanout}},
		{name: "due", parts: []part{remindersDue, expiriesDue}, setup: far},
		{name: "fair-fanout", parts: []part{fairFanout}},
		{name: "fair-escalations", parts: []part{escalationRows, fairEscalations}},
		{name: "flood", parts: []part{floodOfBatches, floodOfWideEvents}, repeated: true, compared: true},
		{name: "held-inbox", parts: []part{heldInbox}},
		{name: "held-busy", parts: []part{heldBusy}, repeated: true},
		{name: "silent-host", parts: []part{silentHost}},
		{name: "big-bodies", parts: []part{plainBodies, gzippedBodies}, setup: budgeted},
		{name: "big-lists", parts: []part{unreadLists, slowLists}, setup: budgeted},
		{name: "log-bound", parts: []part{replacedKey, toggledItem}, setup: bounded},
		{name: "categories", parts: []part{categories}},
		{name: "clock-skew", parts: []part{clockSkew}, setup: system.Setup{ClockBehind: p.Skew}},
		{name: "sqlite-wal", parts: []part{sqliteWAL}, setup: system.Setup{SingleNode: true}},
	}
}

// Names returns the names that a plan may hold.
func Names() (names []string) {
	for _, each := range (Plan{}).scenarios() {
		names = append(names, each.name)
	}
	return names
}
