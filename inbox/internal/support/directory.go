package support

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/belfry-gateway/belfry/inbox/internal/ledger"
	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
	"github.com/belfry-gateway/belfry/internal/identity"
)

// Tenants implements inbox.Finder.
func (s Store) Tenants(ctx context.Context, app, after string, limit int) (tenants []string, next string, err error) {
	if !ledger.IsText(after) {
		return nil, "", nil
	}
	limit = ledger.PageSize(limit)
	err = s.Ledger.DB.Browse(ctx, "tenants", func(tx sqldb.Snapshot) error {
		tenants, next = nil, ""
		keys, more, err := tenantKeys(tx, identity.Tenant{App: app, Name: after}, limit, time.Now().Add(s.Ledger.DB.Timeout/4))
		if err != nil {
			return err
		}
		if more {
			next = ledger.TenantKeyed(keys[len(keys)-1]).Name
		}
		erased, err := sqldb.Column[string](tx, "erasures_among", keys)
		for _, key := range keys {
			if !slices.Contains(erased, key) {
				tenants = append(tenants, ledger.TenantKeyed(key).Name)
			}
		}
		return err
	})
	slices.Sort(tenants)
	return tenants, next, err
}

// tenantKeys leaps from each tenant's first name to the next tenant's, so it reads two rows
// for each, whatever they hold. Each leap is a round trip, so a deadline may end the page early.
func tenantKeys(tx sqldb.Snapshot, after identity.Tenant, limit int, deadline time.Time) (keys []string, more bool, err error) {
	for endOfApp := after.App + ";"; ; {
		_, endOfTenant := ledger.NamesOf(after)
		var names []string
		tx.Queue("inboxes_between", sqldb.IntoColumn(&names), endOfTenant, endOfApp, int64(1))
		tx.Queue("first_event_between", sqldb.IntoColumn(&names), endOfTenant, endOfApp)
		if err := tx.Flush(); err != nil || len(names) == 0 {
			return keys, false, err
		}
		if len(keys) == limit || len(keys) > 0 && time.Now().After(deadline) {
			return keys, true, nil
		}
		after, _ = ledger.SplitName(slices.Min(names))
		keys = append(keys, after.Key())
	}
}

// Users implements inbox.Finder.
func (s Store) Users(ctx context.Context, tenant identity.Tenant, prefix, after string, limit int) (users []string, more bool, err error) {
	if !ledger.IsText(prefix) || !ledger.IsText(after) {
		return nil, false, nil
	}
	limit = ledger.PageSize(limit)
	var names []string
	err = s.unlessErased(ctx, "users", tenant, func(tx sqldb.Snapshot) (err error) {
		_, end := ledger.NamesOf(tenant)
		// The first row may be after itself, and the last says whether there are more.
		names, err = sqldb.Column[string](tx, "inboxes_from", ledger.NameIn(tenant, max(prefix, after)), end, int64(limit)+2)
		return err
	})
	for _, name := range names {
		if user := ledger.InboxNamed(name).User; user != after && strings.HasPrefix(user, prefix) {
			users = append(users, user)
		}
	}
	return users[:min(limit, len(users))], len(users) > limit, err
}
