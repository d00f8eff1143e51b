package traffic

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/belfry-gateway/belfry/internal/testkit/testclient"
	"github.com/belfry-gateway/belfry/loadtest/internal/bench"
	"github.com/belfry-gateway/belfry/loadtest/internal/report"
	"github.com/belfry-gateway/belfry/loadtest/internal/system"
)

// In these scenarios every third user of tenant A mutes, and no user of B has preferences.
const mutingOneIn = 3

// mutingTurns favour neither tenant as the tables grow.
var mutingTurns = []string{tenantB, tenantA, tenantA, tenantB}

// mute has every third of A's first users turn a category off.
func (s *stage) mute(ctx context.Context, users int, category string) error {
	const atOnce = 8
	patch := fmt.Sprintf(`{"categories": {%q: {"inbox": false}}}`, category)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for user := 0; user < users && ctx.Err() == nil; user += mutingOneIn {
		query := url.Values{"tenant": {tenantA}, "user": {strconv.Itoa(user)}}
		group.Go(func() error {
			return s.insist(ctx, func(ctx context.Context) error {
				_, err := s.sys.Backend().Do(ctx, http.MethodPatch, "/v1/inbox/preferences", query, patch, nil)
				return err
			})
		})
	}
	return group.Wait()
}

// expectMuted requires the users who mute to be exactly those without an unread item.
func (s *stage) expectMuted(ctx context.Context, users int) error {
	var quiet, wrong int
	err := s.sys.SQL(ctx, fmt.Sprintf(`SELECT count(*) FILTER (WHERE unread = 0),
		count(*) FILTER (WHERE (unread = 0) <> (substring(name FROM '\d+$')::int %% %d = 0))
		FROM belfry_heads WHERE items > 0 AND `, mutingOneIn)+ofTenant(tenantA), &quiet, &wrong)
	if err == nil && (quiet == 0 || wrong > 0) {
		return fmt.Errorf("of A's %d users, %d have nothing unread, and %d are muted or not against their preferences", users, quiet, wrong)
	}
	return err
}

// mutedFanout times broadcasts to two topics of one size, in turns.
func mutedFanout(ctx context.Context, s *stage) error {
	events, sent := map[string]testclient.Event{}, 0
	for _, tenant := range []string{tenantA, tenantB} {
		event, err := s.topicEvent(ctx, tenant, "", bench.UserNames(0, s.Audience))
		if err != nil {
			return err
		}
		event.Category = "news"
		events[tenant] = event
	}
	broadcast := func(tenant string) (time.Duration, error) {
		event, start := events[tenant], time.Now()
		sent++
		event.ID = strconv.Itoa(sent)
		if err := s.publish(ctx, event); err != nil {
			return 0, err
		}
		err := s.awaitStored(ctx, tenant)
		return time.Since(start), err
	}
	if err := s.mute(ctx, s.Audience, "news"); err != nil {
		return err
	}
	// An inbox's first item costs more than later ones.
	_, warmA := broadcast(tenantA)
	_, warmB := broadcast(tenantB)
	if err := errors.Join(warmA, warmB); err != nil {
		return err
	}
	for range s.Runs {
		if err := s.sys.SQL(ctx, "VACUUM ANALYZE"); err != nil {
			return err
		}
		took := map[string]time.Duration{}
		for _, tenant := range mutingTurns {
			one, err := broadcast(tenant)
			if err != nil {
				return err
			}
			took[tenant] += one
		}
		setting, items := fmt.Sprintf("a topic of %d", s.Audience), float64(s.Audience*len(mutingTurns)/2)
		s.Record(report.UnmutedFanout, setting, items/took[tenantB].Seconds())
		s.Record(report.MutedFanout, setting, items/took[tenantA].Seconds())
	}
	each := s.Audience * sent / 2
	return errors.Join(s.expectItems(ctx, tenantA, each), s.expectItems(ctx, tenantB, each), s.expectMuted(ctx, s.Audience))
}

// awaitStored waits until all of a tenant's events have reached their inboxes.
func (s *stage) awaitStored(ctx context.Context, tenant string) error {
	return s.until(ctx, func() error {
		var queued int
		err := s.sys.SQL(ctx, "SELECT count(*) FROM belfry_events WHERE status <> 'stored' AND "+ofTenant(tenant), &queued)
		if err == nil && queued > 0 {
			return fmt.Errorf("%d of tenant %s's events are not stored yet", queued, tenant)
		}
		return err
	})
}

// mutedMixed runs mixed's events for two tenants, in turns.
func mutedMixed(ctx context.Context, s *stage) error {
	if err := s.mute(ctx, s.Users, "*"); err != nil {
		return err
	}
	loads := map[string]*mixedLoad{}
	for _, tenant := range []string{tenantA, tenantB} {
		load := s.newMixedLoad(system.NewBelfryProtocol(system.App, tenant), &mixture{full: true})
		defer load.clients.Disconnect()
		if _, err := load.clients.Connect(ctx, handshakes); err != nil {
			return err
		}
		if err := load.saturate(ctx, load.mix, s.Settle, &tally{}); err != nil {
			return err
		}
		loads[tenant] = load
	}
	tallies := map[string]*tally{tenantA: {}, tenantB: {}}
	for _, tenant := range mutingTurns {
		if err := loads[tenant].saturate(ctx, loads[tenant].mix, s.Window/2, tallies[tenant]); err != nil {
			return err
		}
	}
	s.Record(report.UnmutedMixed, s.mixedSetting(), tallies[tenantB].rate())
	s.Record(report.MutedMixed, s.mixedSetting(), tallies[tenantA].rate())
	return errors.Join(s.expectItems(ctx, tenantA, loads[tenantA].items()), s.expectItems(ctx, tenantB, loads[tenantB].items()), s.expectMuted(ctx, s.Users))
}
