package escalate

import (
	"cmp"
	"slices"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/inbox/internal/contacts"
	"github.com/belfry-gateway/belfry/inbox/internal/ledger"
	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
)

// subject is a job's inbox as it is now. Its name is empty if it was erased.
type subject struct {
	name  string
	acked int64
	// owed has those of the job's items that are still owed, newest first.
	owed []ledger.ItemState
	// since is the time of a single item, or of the first in its group.
	since int64
}

// readSubjects returns one for each job.
func readSubjects(tx sqldb.Tx, jobs []job) ([]subject, error) {
	var rows sqldb.Arrays
	for i := range jobs {
		for place, m := range jobs[i].members() {
			rows.Add(int64(i), int64(place), jobs[i].Inbox, m.Seq, m.Group)
		}
	}
	subjects := make([]subject, len(jobs))
	var (
		number, place, acked int64
		name                 string
		current              bool
		item                 ledger.ItemState
	)
	fields := append([]any{&number, &place, &name, &acked, &current}, item.Fields()...)
	err := tx.Query("escalated_items", func(row sqldb.Row) error {
		err := row.Scan(fields...)
		j, s := &jobs[number], &subjects[number]
		m := j.members()[place]
		since, timed := item.EscalatedSince(m.Seq)
		if current && j.ofSteps() {
			anchor, _ := item.Anchor(inbox.Receipt(m.Unless))
			since, timed = anchor.Tag, anchor.Seq == m.Seq
		}
		if s.name, s.acked = name, acked; current && timed && item.Awaits(inbox.Receipt(m.Unless), acked) {
			s.owed, s.since = append(s.owed, item), since
		}
		return err
	}, rows.Args(tx.Now())...)
	for _, s := range subjects {
		slices.SortFunc(s.owed, newestFirst)
	}
	return subjects, err
}

func newestFirst(a, b ledger.ItemState) int { return cmp.Compare(b.Seq, a.Seq) }

// judge asks the policy about items. What it needs is queued, and there after the next flush.
type judge struct {
	tx            sqldb.Tx
	policy        inbox.Policy
	preferences   map[int64]*inbox.Preferences
	profiles      map[int64]inbox.Profile
	subscriptions map[int64][]inbox.Subscription
	labels        map[int64]ledger.Labels
}

// newJudge queues the reading of the jobs' users.
func newJudge(tx sqldb.Tx, policy inbox.Policy, jobs []job) *judge {
	var all []int64
	by := map[inbox.Via][]int64{}
	for i := range jobs {
		if j := &jobs[i]; j.ofSteps() {
			all, by[j.Via] = append(all, j.Inbox), append(by[j.Via], j.Inbox)
		}
	}
	return &judge{
		tx: tx, policy: policy, preferences: ledger.QueuePreferences(tx, all), labels: map[int64]ledger.Labels{},
		profiles: contacts.QueueProfiles(tx, by[inbox.ViaEmail]), subscriptions: contacts.QueueSubscriptions(tx, by[inbox.ViaPush]),
	}
}

// readLabels reads those of the items' events that it does not have yet.
func (g *judge) readLabels(items []ledger.ItemState) error {
	var events []int64
	for _, item := range items {
		if _, known := g.labels[item.Event]; !known {
			events = append(events, item.Event)
		}
	}
	return ledger.ReadLabels(g.tx, events, g.labels)
}

func (g *judge) contact(j *job) inbox.Contact {
	switch j.Via {
	case inbox.ViaEmail:
		return inbox.Contact{Profile: g.profiles[j.Inbox]}
	case inbox.ViaPush:
		return inbox.Contact{Subscriptions: g.subscriptions[j.Inbox]}
	}
	return inbox.Contact{}
}

func (g *judge) verdict(j *job, app string, item ledger.ItemState) inbox.Verdict {
	if g.policy == nil || !j.ofSteps() {
		return inbox.Verdict{}
	}
	labels := g.labels[item.Event]
	return g.policy(inbox.Candidate{
		App: app, Via: j.Via, Category: labels.Category, Topic: labels.Topic,
		Preferences: cmp.Or(g.preferences[j.Inbox], &inbox.Preferences{}), Contact: g.contact(j), Now: ledger.Instant(g.tx.Now()),
	})
}
