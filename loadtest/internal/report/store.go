package report

import "github.com/belfry-gateway/belfry/loadtest/internal/system"

// The metrics of the store under real traffic.
var (
	PlainRate    = declare(Metric{ID: "mixed.plain", Title: "Plain events", Unit: "/s", Higher: true})
	MixedRate    = declare(Metric{ID: "mixed.rate", Title: "Events with keys, escalations and categories", Unit: "/s", Higher: true})
	FarPlainRate = declare(Metric{ID: "mixed-far.plain", Title: "Plain events, Postgres 5 ms away", Unit: "/s", Higher: true})
	FarKeyedRate = declare(Metric{ID: "mixed-far.rate", Title: "Events with keys, Postgres 5 ms away", Unit: "/s", Higher: true})

	UnmutedMixed  = declare(Metric{ID: "muted-mixed.plain", Title: "Mixed events, nobody muting", Unit: "/s", Higher: true})
	MutedMixed    = declare(Metric{ID: "muted-mixed.rate", Title: "Mixed events, a third muting", Unit: "/s", Higher: true})
	UnmutedFanout = declare(Metric{ID: "muted-fanout.plain", Title: "Items of a broadcast, nobody muting", Unit: "/s", Higher: true})
	MutedFanout   = declare(Metric{ID: "muted-fanout.rate", Title: "Items of a broadcast, a third muting", Unit: "/s", Higher: true})

	BatchFlood = declareFlood("flood.batches", "a flood of batches")
	WideFlood  = declareFlood("flood.wide", "a flood of wide events")

	Reminders = declareDue("due.reminders", "reminder")
	Expiries  = declareDue("due.expiries", "expiry")

	TopicWait    = once("fair-fanout.topic", "B's topic event waits, behind A's", "s")
	ScheduleWait = once("fair-fanout.schedule", "B's schedule waits, behind A's topic events", "s")
	BacklogRate  = declare(Metric{ID: "fair-fanout.rate", Title: "Items of A's topic events", Unit: "/s", Higher: true})

	EscalationWait = once("fair-escalations.wait", "B's escalation waits, behind A's", "s")
	EscalationRate = declare(Metric{ID: "fair-escalations.rate", Title: "A's escalations posted", Unit: "/s", Higher: true})
	EscalationRows = once("fair-escalations.rows", "More rows for a wide escalating publish than for one recipient", "rows")

	HeldLateness = once("held-inbox.late", "B's timed work is late, while A's inboxes are held", "s")

	QuietRate   = declare(Metric{ID: "held-busy.quiet", Title: "B's publishes, alone", Unit: "/s", Higher: true})
	HeldRate    = declare(Metric{ID: "held-busy.rate", Title: "B's publishes, while A sends to a held inbox", Unit: "/s", Higher: true})
	HeldRefused = once("held-busy.refused", "B's refusals, while A sends to a held inbox", "publishes")

	SilentLock = once("silent-host.lock", "A silent host's locks last", "s")

	PlainBodies   = declareBodies("big-bodies.plain", "large batches")
	GzippedBodies = declareBodies("big-bodies.gzip", "gzipped batches")
	UnreadLists   = declarePressure("big-lists.unread", "lists that are never read")
	SlowLists     = declarePressure("big-lists.slow", "lists that are read slowly")

	KeyLog    = once("log-bound.key", "Other entries in a log, after a key's replacements", "× items_per_inbox")
	ToggleLog = once("log-bound.toggle", "Other entries in a log, after toggling", "× items_per_inbox")
	WipeTime  = once("log-bound.wipe", "Replaced payloads are wiped", "s")

	OneCategory    = declare(Metric{ID: "categories.one", Title: "Mark all unread, in one category", Unit: "ms"})
	ManyCategories = declare(Metric{ID: "categories.many", Title: "Mark all unread, a category each", Unit: "ms"})

	SkewedTopic      = once("clock-skew.topic", "A topic event is late, with Postgres's clock behind", "s")
	SkewedEscalation = once("clock-skew.escalation", "An escalation is late, with Postgres's clock behind", "s")
	SkewedSchedule   = once("clock-skew.schedule", "A schedule is late, by Postgres's clock", "s")
	SkewedExpiry     = once("clock-skew.expiry", "An expiry is late, by Postgres's clock", "s")

	PeakWAL    = once("sqlite-wal.peak", "SQLite's largest WAL, under constant readers", "MiB")
	SQLiteRate = declare(Metric{ID: "sqlite-wal.rate", Title: "Events into SQLite, under constant readers", Unit: "/s", Higher: true})
)

func once(id, title, unit string) Metric {
	return declare(Metric{ID: id, Title: title, Unit: unit, Once: true})
}

// Due holds the metrics of one kind of work that falls due at once.
type Due struct{ Last, Overdue Metric }

func declareDue(id, kind string) Due {
	return Due{
		Last:    once(id+".last", "The last "+kind+" is late", "s"),
		Overdue: once(id+".overdue", "Items whose "+kind+" is over 10 s late", "items"),
	}
}

// Pressure holds the metrics of one kind of demand for memory.
type Pressure struct{ RSS, Served, SmallRefused Metric }

func declarePressure(id, title string) Pressure {
	return Pressure{
		RSS:          once(id+".rss", "Peak RSS with "+title, "MiB"),
		Served:       declare(Metric{ID: id + ".served", Title: "Served, of the " + title, Unit: "requests", Higher: true}),
		SmallRefused: once(id+".refused", "Small publishes refused beside "+title, "publishes"),
	}
}

// Bodies adds how long the slowest 503 took.
type Bodies struct {
	Pressure
	Refusal Metric
}

func declareBodies(id, title string) Bodies {
	return Bodies{declarePressure(id, title), once(id+".refusal", "The slowest refusal of "+title, "s")}
}

// Flood holds the metrics of tenant B's publishes beside one kind of flood from A.
type Flood struct{ Median, P99, Refused, Items Metric }

func declareFlood(id, title string) Flood {
	return Flood{
		Median:  declare(Metric{ID: id + ".p50", Title: "B's median beside " + title, Unit: "ms"}),
		P99:     declare(Metric{ID: id + ".p99", Title: "B's p99 beside " + title, Unit: "ms"}),
		Refused: once(id+".refused", "B's refusals beside "+title, "publishes"),
		Items:   declare(Metric{ID: id + ".items", Title: "A's items in " + title, Unit: "/s", Higher: true}),
	}
}

func within(metric Metric, bound float64) target {
	return target{of: figure{metric, system.Belfry}, bound: bound}
}

func relative(metric, base Metric, bound float64) target {
	return target{figure{metric, system.Belfry}, figure{base, system.Belfry}, bound}
}

// pressureRSS is three times the default body budget, in MiB.
const pressureRSS = 768

var storeTargets = []target{
	against(PlainRate, system.Released, 1),
	relative(MixedRate, PlainRate, 0.85),
	relative(FarKeyedRate, FarPlainRate, 0.7),
	relative(MutedMixed, UnmutedMixed, 0.9),
	relative(MutedFanout, UnmutedFanout, 0.9),
	against(BatchFlood.P99, system.Released, 0.1),
	within(BatchFlood.Refused, 0),
	against(WideFlood.P99, system.Released, 0.1),
	within(WideFlood.Refused, 0),
	within(Reminders.Last, 10),
	within(Expiries.Last, 10),
	within(TopicWait, 2),
	within(ScheduleWait, 2),
	within(EscalationWait, 10),
	within(EscalationRows, 0),
	within(HeldLateness, 10),
	relative(HeldRate, QuietRate, 0.5),
	within(HeldRefused, 0),
	within(SilentLock, 30),
	within(PlainBodies.RSS, pressureRSS),
	within(PlainBodies.Refusal, 3),
	within(PlainBodies.SmallRefused, 0),
	within(GzippedBodies.RSS, pressureRSS),
	within(GzippedBodies.Refusal, 3),
	within(GzippedBodies.SmallRefused, 0),
	within(UnreadLists.RSS, pressureRSS),
	within(UnreadLists.SmallRefused, 0),
	within(SlowLists.RSS, pressureRSS),
	within(SlowLists.SmallRefused, 0),
	within(KeyLog, 2),
	within(ToggleLog, 2),
	within(WipeTime, 10),
	relative(ManyCategories, OneCategory, 3),
	within(SkewedTopic, 2),
	within(SkewedEscalation, 10),
	within(SkewedSchedule, 10),
	within(SkewedExpiry, 10),
	within(PeakWAL, 64),
}
