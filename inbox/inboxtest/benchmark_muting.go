package inboxtest

import (
	"fmt"
	"testing"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/identity"
)

// benchmarkMuting gives two tenants the same work in turns. In the second, a third
// of the users mute everything.
func benchmarkMuting(b *testing.B, db Database, size int) {
	f := newFixture(b, db)
	tenants, users := [2]identity.Tenant{acme, other}, numbered("u", size)
	for _, tenant := range tenants {
		f.must(f.store.ChangeMembers(f.ctx, inbox.Topic{Tenant: tenant, Name: news.Name}, users, nil))
	}
	f.prefer(other.Inbox(users[0]), muteAll)
	_, err := db.SQL.Exec(`UPDATE belfry_heads SET mutes = CASE WHEN name LIKE '%:other:%'
		THEN (SELECT mutes FROM belfry_heads WHERE mutes IS NOT NULL) END WHERE id % 3 = 0`)
	f.must(err)

	published := 0
	next := func(tenant identity.Tenant, user string) *inbox.Event {
		published++
		return with(typical(fmt.Sprint(published), user), func(e *inbox.Event) { e.Tenant, e.Category = tenant, fmt.Sprint(published%5) })
	}
	compare := func(b *testing.B, items int, work func(identity.Tenant)) {
		var took [2]time.Duration
		for round := 0; b.Loop(); round++ {
			for turn := range 2 {
				side, started := (round+turn)%2, time.Now()
				work(tenants[side])
				took[side] += time.Since(started)
			}
		}
		b.ReportMetric(float64(b.N*items)/took[1].Seconds(), "muting-items/s")
		b.ReportMetric(took[0].Seconds()/took[1].Seconds(), "muting/none")
	}
	b.Run("mixed", func(b *testing.B) {
		const group = 30
		events, turns := make([]*inbox.Event, group), map[identity.Tenant]int{}
		compare(b, group, func(tenant identity.Tenant) {
			for i := range events {
				turns[tenant]++
				switch events[i] = next(tenant, users[turns[tenant]*7%min(2000, size)]); i % 10 {
				case 0:
					events[i].Key = "k"
				case 1:
					events[i].Escalation = &inbox.Escalation{After: time.Hour}
				}
			}
			f.publish(events...)
			f.takeCommits()
		})
	})
	b.Run("broadcast", func(b *testing.B) {
		f.start(f.store, inbox.Background{})
		compare(b, size, func(tenant identity.Tenant) {
			f.publish(with(next(tenant, ""), func(e *inbox.Event) { e.Users, e.Topic = nil, news.Name }))
			f.eventually("the broadcast", func() bool {
				f.takeCommits()
				return f.rows("belfry_plans") == 0
			})
		})
		f.must(f.store.Stop(f.ctx))
	})
}
