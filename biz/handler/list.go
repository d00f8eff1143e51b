package handler

import (
	"context"
	"slices"
	"strconv"

	"github.com/cloudwego/hertz/pkg/app"

	"github.com/belfry-gateway/belfry/biz/middleware"
	"github.com/belfry-gateway/belfry/conn/frame"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/errs"
	"github.com/belfry-gateway/belfry/internal/identity"
	"github.com/belfry-gateway/belfry/internal/query"
	"github.com/belfry-gateway/belfry/router_gen/model"
)

const (
	maxItemIDs = 1000
	// maxListedCategories is low because each costs the store a pass over the inbox.
	maxListedCategories = 20
)

// ListInbox lists one page of items.
func (api *API) ListInbox(ctx context.Context, c *app.RequestContext, params model.ListInboxParams) error {
	query, err := listQuery(params)
	if err != nil {
		return err
	}
	categories, err := listedCategories(c)
	if err != nil {
		return err
	}
	if len(categories) > 0 {
		query.Category, query.Categories = categories[0], categories[1:]
	}
	call := middleware.CallOf(ctx)
	id := call.Inbox
	query.Peek = query.Peek || call.ReadOnly()
	return replyLarge(ctx, c, func(reserve reserver) ([]byte, error) {
		// The items and their JSON are held together.
		query.Reserve = func(content int) error { return reserve(2 * content) }
		listing, err := api.Lister.List(ctx, id, query)
		if err != nil {
			return nil, err
		}
		return encodeListing(id, listing, query.Peek), nil
	})
}

func listQuery(params model.ListInboxParams) (query inbox.Query, err error) {
	query = inbox.Query{Status: inbox.StatusFilter(orZero(params.Status)), Type: orZero(params.Type), Peek: orZero(params.Peek)}
	if query.Status != inbox.ListCurrent && !params.Status.Valid() {
		return query, errs.InvalidField.Field("status", "must be one of unread, read, archived, snoozed, all, not %q", errs.Excerpt(string(query.Status)))
	}
	if query.Limit, err = pageSize(params.Limit, defaultPageSize, maxPageSize); err != nil {
		return query, err
	}
	if page := orZero(params.Page); page != "" {
		var valid bool
		if query.Before, valid = frame.ParseItemID(page); !valid {
			return query, refusePage()
		}
	}
	if params.ID != nil {
		err = checkItemCount("id", len(*params.ID))
		if query.Seqs = itemNumbers(*params.ID); len(query.Seqs) == 0 {
			// No item is numbered below 1, whereas no numbers would filter nothing.
			query.Before = 1
		}
	}
	return query, err
}

func listedCategories(c *app.RequestContext) ([]string, error) {
	var given *[]string
	if err := query.Bind(c.QueryArgs(), "category", &given); err != nil {
		return nil, err
	}
	// An empty value filters nothing.
	categories := slices.DeleteFunc(orZero(given), func(name string) bool { return name == "" })
	slices.Sort(categories)
	if categories = slices.Compact(categories); len(categories) > maxListedCategories {
		return nil, errs.InvalidField.Field("category", "must be given at most %d times, not %d", maxListedCategories, len(categories))
	}
	return categories, nil
}

func checkItemCount(field string, count int) error {
	if count > maxItemIDs {
		return errs.InvalidField.Field(field, "must have at most %d ids, not %d", maxItemIDs, count)
	}
	return nil
}

// itemNumbers skips ids that no item can have, as the store skips unknown ones.
func itemNumbers(ids []string) []int64 {
	seqs := make([]int64, 0, len(ids))
	for _, id := range ids {
		if seq, valid := frame.ParseItemID(id); valid {
			seqs = append(seqs, seq)
		}
	}
	return seqs
}

// encodeListing writes a model.InboxPage with the encoder that frames use, so
// that an item has the same bytes in both.
func encodeListing(id identity.Inbox, listing inbox.Listing, peek bool) []byte {
	size := frame.Overhead + len(id.Tenant) + len(id.User)
	for _, item := range listing.Items {
		size += frame.Overhead + item.Size()
	}
	body := append(make([]byte, 0, size), `{"items":[`...)
	for i, item := range listing.Items {
		if i > 0 {
			body = append(body, ',')
		}
		body = frame.AppendItem(body, item)
	}
	next := "null"
	if listing.More {
		next = strconv.Quote(frame.ItemID(listing.Items[len(listing.Items)-1].Seq))
	}
	head := listing.Head
	body = append(append(body, `],"next":`...), next...)
	if absent := peek && head.Position == (inbox.Position{}); !absent {
		body = append(frame.AppendCursor(append(body, `,"cursor":"`...), id.Hash(), head.Position), '"')
	}
	body = strconv.AppendInt(append(body, `,"version":`...), head.Seq, 10)
	body = frame.AppendCounts(append(body, `,"counts":`...), head.Counts, head.Seq)
	body = frame.AppendString(append(body, `,"tenant":`...), id.Tenant)
	body = frame.AppendString(append(body, `,"user":`...), id.User)
	return append(body, "}\n"...)
}

// CountInbox counts unread and unseen items.
func (api *API) CountInbox(ctx context.Context, c *app.RequestContext, params model.CountInboxParams) error {
	byCategory := orZero(params.By) != ""
	if byCategory && !params.By.Valid() {
		return errs.InvalidField.Field("by", "must be category, not %q", errs.Excerpt(string(*params.By)))
	}
	return replyLoaded(ctx, c, 0, func() (model.Counts, error) {
		tally, err := api.Lister.Count(ctx, middleware.CallOf(ctx).Inbox, byCategory)
		return tallyModel(tally, byCategory), err
	})
}

func tallyModel(tally inbox.Tally, byCategory bool) model.Counts {
	counts := countsModel(tally.Head)
	if byCategory {
		categories := make(map[string]model.CategoryCounts, len(tally.Categories))
		for name, category := range tally.Categories {
			categories[name] = model.CategoryCounts(category)
		}
		counts.Categories = &categories
	}
	return counts
}

func countsModel(head inbox.Head) model.Counts {
	return model.Counts{Unread: head.Counts.Unread, Unseen: head.Counts.Unseen, Version: head.Seq}
}
