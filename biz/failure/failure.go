// Package failure turns any error into one that callers may see.
package failure

import (
	"context"
	"errors"

	"github.com/belfry-gateway/belfry/biz/publish"
	"github.com/belfry-gateway/belfry/fanout"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/errs"
	"github.com/belfry-gateway/belfry/presence"
)

// Explain returns err as a row of the error table. An error that it does not
// know becomes errs.Internal, and none of its text is passed on.
func Explain(err error) *errs.Error {
	if known, ok := errors.AsType[*errs.Error](err); ok {
		return known
	}
	switch {
	case errors.Is(err, inbox.ErrIDConflict):
		return errs.IDConflict.Field("id", "was used before, for an event with other content")
	case errors.Is(err, inbox.ErrExpired):
		return errs.EventExpired.Field("expires_at", "has passed")
	case errors.Is(err, inbox.ErrEventNotFound):
		return errs.EventNotFound.Field("id", "is not that of an event which this tenant has now")
	case errors.Is(err, inbox.ErrTooLarge):
		return errs.EventTooLarge.New("the edit would make the event larger than the limit, limits.event_bytes")
	case errors.Is(err, inbox.ErrNotScheduled):
		return errs.NotScheduled.Field("deliver_at", "can change only while the event is scheduled, and its delivery has begun")
	case errors.Is(err, inbox.ErrItemNotFound):
		return errs.ItemNotFound.Field("id", "is not that of an item which this inbox has now")
	case errors.Is(err, inbox.ErrUnknownAction):
		return errs.InvalidField.Field("action", "is not the id of one of the item's actions")
	case errors.Is(err, inbox.ErrAlreadyChosen):
		return errs.AlreadyChosen.Field("action", "comes too late, since another was chosen first")
	case errors.Is(err, inbox.ErrDeadLetterNotFound):
		return errs.DeadLetterNotFound.New("no dead letter has this id")
	case errors.Is(err, fanout.ErrUnavailable), errors.Is(err, presence.ErrUnavailable):
		return errs.FanoutUnavailable.New("Redis is unavailable, so the other replicas cannot be reached; try again")
	case errors.Is(err, inbox.ErrBusy):
		return errs.StoreUnavailable.New("the inbox is busy; try again")
	case errors.Is(err, inbox.ErrUnavailable), errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		return errs.StoreUnavailable.New("the store is unavailable; try again")
	case errors.Is(err, publish.ErrOverloaded):
		return errs.Overloaded.New("the gateway has more events than it can store now; try again")
	case errors.Is(err, publish.ErrStopped):
		return errs.ShuttingDown.New("this replica is shutting down; try again")
	}
	return errs.Internal.New("the gateway failed; its log has the cause under this request id")
}

// ExplainPublish is Explain for one event, whose id the caller needs to retry.
func ExplainPublish(err error, eventID string) *errs.Error {
	explained := *Explain(err)
	if explained.Kind.Status >= 500 {
		explained.EventID = eventID
		explained.Message += " (the outcome is unknown: retry with the same id)"
	}
	return &explained
}
