// Package stats keeps replicas' reports, and counts an app's backlogs.
package stats

import (
	"context"
	"embed"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
)

// SQL has the package's statements.
//
//go:embed sql/*.sql
var SQL embed.FS

// pulse stands in the app's column of the row that says that a replica runs.
const pulse = ""

// Store implements inbox.Overseer.
type Store struct{ DB *sqldb.Client }

// SaveReports implements inbox.Overseer.
func (s Store) SaveReports(ctx context.Context, replica string, byApp map[string][]byte, leaving bool) error {
	var rows sqldb.Arrays
	rows.Add(pulse, []byte(nil))
	for app, report := range byApp {
		rows.Add(app, report)
	}
	return s.DB.Write(ctx, "save_reports", func(tx sqldb.Tx) error {
		tx.Exec("save_reports", rows.Args(replica, tx.Now())...)
		if leaving {
			tx.Exec("delete_report", pulse, replica)
		}
		return nil
	})
}

// PruneReports implements inbox.Overseer.
func (s Store) PruneReports(ctx context.Context) error {
	return s.DB.Write(ctx, "prune_reports", func(tx sqldb.Tx) error {
		tx.Exec("prune_reports", tx.Now()-inbox.ReportLife.Microseconds())
		return nil
	})
}

type reportRow struct {
	inbox.ReplicaReport
	savedAt int64
}

func (r *reportRow) fields() []any { return []any{&r.Replica, &r.savedAt, &r.Report} }

// Overview implements inbox.Overseer.
func (s Store) Overview(ctx context.Context, app string) (overview inbox.Overview, err error) {
	const limit, reportLimit = int64(inbox.OverviewLimit), int64(inbox.MaxReports)
	// The names of an app's events lie between these two.
	first, last := app+":", app+";"
	err = s.DB.Browse(ctx, "overview", func(tx sqldb.Snapshot) error {
		overview = inbox.Overview{Silent: map[string]time.Duration{}}
		var pulses, reports []reportRow
		var scheduledAt, queuedAt int64
		now := tx.Now()
		tx.Queue("reports", sqldb.Into(&pulses, (*reportRow).fields), pulse, reportLimit)
		tx.Queue("reports", sqldb.Into(&reports, (*reportRow).fields), app, reportLimit)
		tx.Queue("scheduled_of_app", sqldb.IntoValues(&overview.Scheduled.Waiting, &scheduledAt), first, last, limit, now)
		tx.Queue("queued_of_app", sqldb.IntoValues(&overview.Queued.Waiting, &queuedAt), first, last, limit, now)
		tx.Queue("count_letters_of_app", sqldb.IntoValues(&overview.DeadLetters), app, limit)
		err := tx.Flush()

		since := func(micros int64) time.Duration { return time.Duration(max(now-micros, 0)) * time.Microsecond }
		overview.Scheduled.Overdue, overview.Queued.Overdue = since(scheduledAt), since(queuedAt)
		for _, row := range pulses {
			overview.Silent[row.Replica] = since(row.savedAt)
		}
		for _, row := range reports {
			overview.Reports = append(overview.Reports, row.ReplicaReport)
		}
		return err
	})
	return overview, err
}
