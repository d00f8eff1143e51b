package handler

import (
	"context"
	"strconv"
	"unicode/utf8"

	"github.com/cloudwego/hertz/pkg/app"

	"github.com/belfry-gateway/belfry/biz/document"
	"github.com/belfry-gateway/belfry/biz/middleware"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/router_gen/model"
)

// letterPageBytes is a page, which the store ends at about 4 MiB of payloads, as
// bytes, as text, in the encoder and in the reply.
const letterPageBytes = 4 * (4 << 20)

// ListDeadLetters lists one page of the app's dead letters.
func (api *API) ListDeadLetters(ctx context.Context, c *app.RequestContext, params model.ListDeadLettersParams) error {
	query, err := deadLetterQuery(ctx, params)
	if err != nil {
		return err
	}
	return replyLoaded(ctx, c, letterPageBytes, func() (model.DeadLetterPage, error) {
		letters, more, err := api.DeadLetters.ListDeadLetters(ctx, query)
		page := model.DeadLetterPage{Items: make([]model.DeadLetter, len(letters))}
		for i := range letters {
			page.Items[i] = deadLetterModel(&letters[i])
		}
		if err == nil && more {
			page.Next = &page.Items[len(letters)-1].ID
		}
		return page, err
	})
}

func deadLetterQuery(ctx context.Context, params model.ListDeadLettersParams) (query inbox.DeadLetterQuery, err error) {
	query = inbox.DeadLetterQuery{App: middleware.CallOf(ctx).App.Name, Tenant: orZero(params.Tenant)}
	if params.Tenant != nil {
		if err := document.CheckName("tenant", query.Tenant); err != nil {
			return query, err
		}
	}
	if params.ID != nil {
		query.ID = letterNumber(*params.ID)
	}
	if page := orZero(params.Page); page != "" {
		if query.After = letterNumber(page); query.After < 0 {
			return query, refusePage()
		}
	}
	query.Limit, err = pageSize(params.Limit, defaultPageSize, maxPageSize)
	return query, err
}

// letterNumber returns -1, which no letter has, for what is not an id.
func letterNumber(id string) int64 {
	number, err := strconv.ParseInt(id, 10, 64)
	if err != nil || number < 1 {
		return -1
	}
	return number
}

func deadLetterModel(letter *inbox.DeadLetter) model.DeadLetter {
	shown := model.DeadLetter{
		ID:       strconv.FormatInt(letter.ID, 10),
		Source:   letter.Source,
		Payload:  string(letter.Payload),
		Reason:   letter.Reason,
		Message:  letter.Message,
		Attempts: letter.Attempts,
		FailedAt: letter.FailedAt.UTC(),
		Tenant:   letter.Tenant,
		TraceID:  letter.TraceID,
		Key:      letter.Envelope.Key,
		Subject:  letter.Envelope.Subject,
	}
	if len(letter.Envelope.Headers) > 0 {
		shown.Headers = &letter.Envelope.Headers
	}
	if !utf8.Valid(letter.Payload) {
		shown.PayloadBase64 = &letter.Payload
	}
	if !letter.ReplayedAt.IsZero() {
		shown.ReplayedAt = new(letter.ReplayedAt.UTC())
	}
	return shown
}

// ReplayDeadLetter publishes a dead letter's event, or a corrected one.
func (api *API) ReplayDeadLetter(ctx context.Context, c *app.RequestContext, id string, params model.ReplayDeadLetterParams) error {
	corrected, err := api.readEvent(ctx, c)
	if err != nil {
		return err
	}
	letter, err := api.findDeadLetter(ctx, id, params.Tenant)
	if err != nil {
		return err
	}
	replayed := api.Replayer.ReplayAll(ctx, &letter, corrected, api.parseOptions(ctx, c, model.PublishEventParams{}))
	result := publishResult(replayed.EventID, replayed.Outcome)
	if replayed.Events > 0 {
		result.Events = &replayed.Events
	}
	return replyResult(ctx, c, result, replayed.Outcome)
}

// DeleteDeadLetter deletes a dead letter.
func (api *API) DeleteDeadLetter(ctx context.Context, c *app.RequestContext, id string, params model.DeleteDeadLetterParams) error {
	letter, err := api.findDeadLetter(ctx, id, params.Tenant)
	if err != nil {
		return err
	}
	return noContent(c, api.DeadLetters.DeleteDeadLetter(ctx, letter.App, letter.ID))
}

func (api *API) findDeadLetter(ctx context.Context, id string, tenant *string) (inbox.DeadLetter, error) {
	letter, err := api.DeadLetters.DeadLetter(ctx, middleware.CallOf(ctx).App.Name, letterNumber(id))
	if err == nil && tenant != nil && *tenant != letter.Tenant {
		err = inbox.ErrDeadLetterNotFound
	}
	return letter, err
}
