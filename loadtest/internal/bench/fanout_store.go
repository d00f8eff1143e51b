package bench

import (
	"context"
	"fmt"

	"github.com/belfry-gateway/belfry/internal/identity"
	"github.com/belfry-gateway/belfry/loadtest/internal/system"
)

// A broadcast is checked in the store's own tables: listing every inbox would take
// longer than the broadcast, and receipts count every item each time they are read.

func (f *fanout) eventRow() string {
	name := identity.Tenant{App: system.App.Name, Name: audienceTenant}.Key() + ":" + f.id
	return "belfry_events WHERE name = '" + name + "'"
}

func (f *fanout) progress(ctx context.Context) (reached int, stored bool, err error) {
	err = f.sys.SQL(ctx, "SELECT recipients, status = 'stored' FROM "+f.eventRow(), &reached, &stored)
	return reached, stored, err
}

func (f *fanout) countItems(ctx context.Context) (items, inboxes int, err error) {
	err = f.sys.SQL(ctx, "SELECT count(*), count(DISTINCT inbox) FROM belfry_entries WHERE shelf > 0 AND event = (SELECT id FROM "+f.eventRow()+")", &items, &inboxes)
	return items, inboxes, err
}

// verify requires the latest broadcast to be in so many inboxes, once each, and its
// payload to be stored once if it is in any.
func (f *fanout) verify(ctx context.Context, expected int) error {
	items, inboxes, err := f.countItems(ctx)
	if err != nil {
		return err
	}
	var copies int
	if err := f.sys.SQL(ctx, "SELECT count(*) FROM belfry_events WHERE position('copy_of_"+f.id+"' IN data) > 0", &copies); err != nil {
		return err
	}
	if items != expected || inboxes != expected || copies != min(expected, 1) {
		return fmt.Errorf("%s should be in %d inboxes, but has %d items in %d, and %d copies of its payload", f.id, expected, items, inboxes, copies)
	}
	return nil
}
