package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/belfry-gateway/belfry/loadtest/internal/report"
)

// smallForm is a scenario of the store at a tiny size. Beyond what the scenario
// checks by itself, it must meet the targets that do not depend on speed.
type smallForm struct {
	args  string
	meets []report.Metric
}

var smallForms = []smallForm{
	{args: "mixed --publishers=8 --users=5"},
	{args: "mixed-far --publishers=8 --users=5"},
	{args: "muted-mixed --publishers=8 --users=5"},
	{args: "muted-fanout --audience=100"},
	{args: "due --due=60"},
	{args: "fair-fanout --members=250 --topic-events=4"},
	{"fair-escalations --recipients=40 --escalating=3", []report.Metric{report.EscalationRows}},
	{args: "held-inbox --lead=4s --hold=2s"},
	{"held-busy --window=1s", []report.Metric{report.HeldRefused}},
	{args: "silent-host"},
	{"big-bodies --bodies=12 --body-events=8 --body-budget=4MiB", []report.Metric{report.PlainBodies.SmallRefused, report.GzippedBodies.SmallRefused}},
	{"big-lists --unread-lists=8 --slow-readers=4 --list-items=8 --body-budget=8MiB", []report.Metric{report.UnreadLists.SmallRefused, report.SlowLists.SmallRefused}},
	{"log-bound --replacements=200 --toggles=60 --retained=10", []report.Metric{report.KeyLog, report.ToggleLog}},
	{args: "categories --categories=200"},
	{args: "clock-skew --skew=2s"},
	// No patience would cover work that waited for the other clock.
	{args: "clock-skew --skew=1h"},
	{"sqlite-wal --reading=1s --searched=100", []report.Metric{report.PeakWAL}},
	{"flood --flooders=3 --batch=20 --users=20 --recipients=50", []report.Metric{report.BatchFlood.Refused, report.WideFlood.Refused}},
}

func TestStoreIsFairAndBounded(t *testing.T) {
	t.Parallel()
	for _, form := range smallForms {
		t.Run(strings.Fields(form.args)[0], func(t *testing.T) {
			t.Parallel()
			out, err := loadtest(t, "store --lead=1s "+form.args)
			must(t, err)
			results, err := report.Load(out + ".json")
			must(t, err)
			for _, metric := range form.meets {
				if !slices.ContainsFunc(results.Verdicts(), func(v report.Verdict) bool { return v.Title == metric.Title && v.Met }) {
					t.Errorf("%s misses its target:\n%s", metric.ID, results.Table())
				}
			}
		})
	}
}
