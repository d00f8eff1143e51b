package receipt_test

import (
	"context"
	"log/slog"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/belfry-gateway/belfry/biz/receipt"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/identity"
)

type flakyStore struct {
	backAt time.Time
	acks   []inbox.Ack
}

func (s *flakyStore) Ack(_ context.Context, acks []inbox.Ack) error {
	if time.Now().Before(s.backAt) {
		return inbox.ErrUnavailable
	}
	s.acks = append(s.acks, acks...)
	return nil
}

func TestNewestAckOutlastsAnOutageAndStopWritesTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &flakyStore{backAt: time.Now().Add(time.Second)}
		collector := receipt.Start(store, slog.New(slog.DiscardHandler))
		user := identity.Inbox{App: "shop", Tenant: "acme", User: "42"}
		for _, at := range []inbox.Position{{Seq: 9, Tag: 1}, {Seq: 1, Tag: 5}, {Seq: 3, Tag: 5}, {Seq: 2, Tag: 5}} {
			collector.Add(user, at)
		}
		time.Sleep(2100 * time.Millisecond)
		collector.Add(user, inbox.Position{Seq: 4, Tag: 6})
		collector.Stop()
		want := []inbox.Ack{{Inbox: user, Position: inbox.Position{Seq: 3, Tag: 5}}, {Inbox: user, Position: inbox.Position{Seq: 4, Tag: 6}}}
		if !slices.Equal(store.acks, want) {
			t.Fatalf("got %v", store.acks)
		}
	})
}
