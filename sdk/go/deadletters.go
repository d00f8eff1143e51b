package belfry

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/belfry-gateway/belfry/sdk/go/internal/api"
)

// DeadLetterQuery chooses dead letters. Every field is optional.
type DeadLetterQuery struct {
	// Tenant is a filter here: "" means every tenant.
	Tenant string
	ID     string
	// Limit is 50 by default, and at most 200.
	Limit int
	// Page is the last reply's Next.
	Page string
}

// DeadLetters returns one page of the app's dead letters.
func (c *Client) DeadLetters(ctx context.Context, query DeadLetterQuery) (page DeadLetterPage, err error) {
	params := &api.ListDeadLettersParams{Tenant: query.Tenant, ID: query.ID, Limit: query.Limit, Page: query.Page}
	err = c.caller.send(ctx, nil, &page, func(io.Reader) (*http.Request, error) {
		return api.NewListDeadLettersRequest(c.caller.base, params)
	})
	return page, err
}

// ReplayDeadLetter publishes a dead letter's event, or in its place the JSON of
// a corrected one if that is not nil. Replaying twice stores it once.
func (c *Client) ReplayDeadLetter(ctx context.Context, id string, corrected []byte) (result PublishResult, err error) {
	if err := checkSegment("a dead letter's id", id); err != nil {
		return result, err
	}
	_, err = c.caller.do(ctx, call{body: corrected, reply: &result, build: func(body io.Reader) (*http.Request, error) {
		return api.NewReplayDeadLetterRequestWithBody(c.caller.base, id, nil, jsonType, body)
	}})
	return result, err
}

// DeleteDeadLetter deletes a dead letter.
func (c *Client) DeleteDeadLetter(ctx context.Context, id string) error {
	if err := checkSegment("a dead letter's id", id); err != nil {
		return err
	}
	attempts := 0
	err := c.caller.send(ctx, nil, nil, func(io.Reader) (*http.Request, error) {
		attempts++
		return api.NewDeleteDeadLetterRequest(c.caller.base, id, nil)
	})
	if refusal, ok := errors.AsType[*Error](err); ok && refusal.Reason == "dead_letter_not_found" && attempts > 1 {
		return nil // An attempt whose reply was lost deleted it.
	}
	return err
}

// checkSegment keeps a value in a path from turning it into another route.
func checkSegment(meaning, value string) error {
	if value == "" || value == "." || value == ".." || strings.Contains(value, "/") {
		return fmt.Errorf("%q cannot be %s", value, meaning)
	}
	return nil
}
