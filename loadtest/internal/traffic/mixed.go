package traffic

import (
	"context"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/belfry-gateway/belfry/loadtest/internal/crowd"
	"github.com/belfry-gateway/belfry/loadtest/internal/report"
	"github.com/belfry-gateway/belfry/loadtest/internal/system"
)

const (
	// oneIn is how rare a key is, and an escalation.
	oneIn           = 10
	mixedCategories = 5
	handshakes      = 128
)

func mixed(ctx context.Context, s *stage) error {
	return s.compareRates(ctx, &mixture{full: true}, report.PlainRate, report.MixedRate)
}

func mixedFar(ctx context.Context, s *stage) error {
	return s.compareRates(ctx, &mixture{}, report.FarPlainRate, report.FarKeyedRate)
}

// mixture gives every tenth event of a user the same key.
type mixture struct {
	crowd.Protocol
	// full adds an escalation to another tenth, and a category to all.
	full bool
	// uncounted is the data of a keyed event, which a client rightly misses if it
	// is replaced first.
	uncounted []byte
	users     []struct{ events, keyed atomic.Int64 }
}

func (m *mixture) AppendPublish(dst []byte, events []crowd.Event) (body []byte, path string) {
	event, fields := events[0], ""
	user := &m.users[event.User]
	turn := user.events.Add(1) + int64(event.User)
	switch {
	case turn%oneIn == 0:
		user.keyed.Add(1)
		event.Payload, fields = m.uncounted, `,"key":"thread"`
	case turn%oneIn == oneIn/2 && m.full:
		fields = `,"escalate":{"after":"1h"}`
	}
	body, path = m.Protocol.AppendPublish(dst, []crowd.Event{event})
	body = append(body[:len(body)-1], fields...)
	if m.full {
		body = append(strconv.AppendInt(append(body, `,"category":"c`...), turn%mixedCategories, 10), '"')
	}
	return append(body, '}'), path
}

// keys returns how many events had a key, and how many of those were replaced.
func (m *mixture) keys() (keyed, replaced int64) {
	for i := range m.users {
		count := m.users[i].keyed.Load()
		keyed, replaced = keyed+count, replaced+max(count-1, 0)
	}
	return keyed, replaced
}

// mixedLoad is one tenant's publishers and clients.
type mixedLoad struct {
	mix     *mixture
	clients *crowd.Crowd
	feed    *crowd.Feed
	pace    crowd.Pace
}

// newMixedLoad leaves the clients for the caller to connect.
func (s *stage) newMixedLoad(plain crowd.Protocol, mix *mixture) *mixedLoad {
	mix.Protocol, mix.uncounted = plain, filler(s.Payload)
	mix.users = make([]struct{ events, keyed atomic.Int64 }, s.Users)
	return &mixedLoad{
		mix:     mix,
		clients: crowd.New(crowd.Options{Endpoints: s.sys.Endpoints, Protocol: plain, Size: s.Users}),
		feed:    s.sys.Feed(s.Users, s.Payload),
		pace:    crowd.Pace{Publishers: s.Publishers, Batch: 1},
	}
}

// tally sums the windows of one kind of event.
type tally struct {
	events int64
	took   time.Duration
}

func (t *tally) rate() float64 { return float64(t.events) / t.took.Seconds() }

// saturate publishes for a window, and waits for the deliveries.
func (l *mixedLoad) saturate(ctx context.Context, protocol crowd.Protocol, window time.Duration, into *tally) error {
	l.feed.Protocol = protocol
	before, start := l.feed.Accepted(), time.Now()
	err := l.feed.During(ctx, l.pace, func(ctx context.Context) error { return sleep(ctx, window) })
	if keyed, _ := l.mix.keys(); err == nil {
		err = l.clients.AwaitDelivered(ctx, l.feed.Accepted()-keyed)
	}
	into.events, into.took = into.events+l.feed.Accepted()-before, into.took+time.Since(start)
	return err
}

// items returns how many the tenant should hold.
func (l *mixedLoad) items() int {
	_, replaced := l.mix.keys()
	return int(l.feed.Accepted() - replaced)
}

func (s *stage) mixedSetting() string {
	return fmt.Sprintf("%d publishers, %d users, %d B", s.Publishers, s.Users, s.Payload)
}

// compareRates measures plain events for half a window on each side of the mixture,
// so that the growth of the tables favours neither.
func (s *stage) compareRates(ctx context.Context, mix *mixture, plainRate, mixedRate report.Metric) error {
	load := s.newMixedLoad(s.sys.Protocol, mix)
	defer load.clients.Disconnect()
	if _, err := load.clients.Connect(ctx, handshakes); err != nil {
		return err
	}
	var plain, varied tally
	err := load.saturate(ctx, mix, s.Settle, &tally{})
	if err == nil {
		err = load.saturate(ctx, s.sys.Protocol, s.Window/2, &plain)
	}
	if err == nil {
		_, err = s.Cost(ctx, mixedRate.ID, func() error { return load.saturate(ctx, mix, s.Window, &varied) })
	}
	if err == nil {
		err = load.saturate(ctx, s.sys.Protocol, s.Window/2, &plain)
	}
	if err != nil {
		return err
	}
	s.Record(plainRate, s.mixedSetting(), plain.rate())
	s.Record(mixedRate, s.mixedSetting(), varied.rate())
	if early := s.seen.total(escalated, system.Tenant); early > 0 {
		return fmt.Errorf("%d items escalated an hour early", early)
	}
	return s.expectItems(ctx, system.Tenant, load.items())
}
