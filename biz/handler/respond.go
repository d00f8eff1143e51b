package handler

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/cloudwego/hertz/pkg/app"

	"github.com/belfry-gateway/belfry/biz/document"
	"github.com/belfry-gateway/belfry/biz/middleware"
	"github.com/belfry-gateway/belfry/conn/frame"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/errs"
	"github.com/belfry-gateway/belfry/router_gen/model"
)

// maxSnoozeDays bounds a snooze, since retention spares a snoozed item.
const maxSnoozeDays = 366

// ChooseAction records one of an item's actions.
func (api *API) ChooseAction(ctx context.Context, c *app.RequestContext, _ model.ChooseActionParams) error {
	fields, err := api.readFields(ctx, c, "id", "action")
	if err != nil {
		return err
	}
	seq, action, err := readChoice(fields["id"], fields["action"])
	if err != nil {
		return err
	}
	// A choice is safe to repeat, as waiting for room does.
	return replyLarge(ctx, c, func(reserver) ([]byte, error) {
		item, head, err := api.Responder.Choose(ctx, middleware.CallOf(ctx).Inbox, seq, action)
		if errors.Is(err, inbox.ErrAlreadyChosen) {
			return nil, errs.AlreadyChosen.Field("action", "comes too late, since %q was chosen first", errs.Excerpt(item.Chosen))
		} else if err != nil {
			return nil, err
		}
		body := frame.AppendItem([]byte(`{"item":`), item)
		body = frame.AppendCounts(append(body, `,"counts":`...), head.Counts, head.Seq)
		return append(body, "}\n"...), nil
	})
}

func readChoice(id, action document.Value) (seq int64, actionID string, err error) {
	switch {
	case id == nil:
		return 0, "", errs.MissingField.Field("id", "is required: the item's id, as in %q", frame.ItemID(1))
	case action == nil:
		return 0, "", errs.MissingField.Field("action", "is required: the id of one of the item's actions")
	}
	itemID, err := id.Text("id")
	if err != nil {
		return 0, "", err
	}
	if actionID, err = action.Name("action"); err != nil {
		return 0, "", err
	}
	seq, valid := frame.ParseItemID(itemID)
	if !valid {
		return 0, "", inbox.ErrItemNotFound
	}
	return seq, actionID, nil
}

// ClickItems marks items read, and records the click.
func (api *API) ClickItems(ctx context.Context, c *app.RequestContext, _ model.ClickItemsParams) error {
	fields, err := api.readFields(ctx, c, "ids")
	if err != nil {
		return err
	}
	seqs, err := requireItemIDs(fields["ids"])
	if err != nil {
		return err
	}
	head, err := api.Responder.Click(ctx, middleware.CallOf(ctx).Inbox, seqs)
	if err != nil {
		return err
	}
	return reply(c, http.StatusOK, model.ActionResult{Counts: countsModel(head)})
}

// SnoozeItems archives items until a time.
func (api *API) SnoozeItems(ctx context.Context, c *app.RequestContext, _ model.SnoozeItemsParams) error {
	fields, err := api.readFields(ctx, c, "ids", "until")
	if err != nil {
		return err
	}
	seqs, err := requireItemIDs(fields["ids"])
	if err != nil {
		return err
	}
	until, err := readSnoozeEnd(fields["until"])
	if err != nil {
		return err
	}
	head, err := api.Responder.Snooze(ctx, middleware.CallOf(ctx).Inbox, seqs, until)
	if err != nil {
		return err
	}
	return reply(c, http.StatusOK, model.ActionResult{Counts: countsModel(head)})
}

func requireItemIDs(value document.Value) ([]int64, error) {
	if value == nil {
		return nil, errs.MissingField.Field("ids", `is required, as in "ids": [%q]`, frame.ItemID(1))
	}
	return readItemIDs(value)
}

func readSnoozeEnd(value document.Value) (time.Time, error) {
	if value == nil {
		return time.Time{}, errs.MissingField.Field("until", "is required: the time at which the items return")
	}
	until, err := value.Time("until")
	switch now := time.Now().UTC(); {
	case err != nil:
	case !until.After(now):
		err = errs.InvalidField.Field("until", "must be in the future; it is %s now", now.Format(time.RFC3339))
	case until.After(now.AddDate(0, 0, maxSnoozeDays)):
		err = errs.InvalidField.Field("until", "must be at most %d days away", maxSnoozeDays)
	}
	return until, err
}
