package belfry

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/belfry-gateway/belfry/sdk/go/internal/api"
)

type (
	// ImportedEvent is a past notification to Users, with the time at which it was
	// CreatedAt and whether it was Seen, Read and Archived.
	ImportedEvent = api.ImportedEvent
	// ExportRecord is one line of an export. Its Kind says which other fields are set.
	ExportRecord = api.ExportRecord
)

// Import stores up to 1,000 past notifications in order, and alerts nobody. It is
// safe to repeat, also for events without an ID, which get one from their content.
// One bad event stops no other, so look at each result's Err; those events are
// not retried. If the whole call fails, there are no results.
func (c *Client) Import(ctx context.Context, events []ImportedEvent) ([]BatchResult, error) {
	encoded := make([]json.RawMessage, len(events))
	for i, event := range events {
		var err error
		if encoded[i], err = encode(event); err != nil {
			return nil, fmt.Errorf("event %d: %w", i, err)
		}
	}
	return c.ImportJSON(ctx, encoded)
}

// ImportJSON is Import for events that are JSON already. They are sent as they are.
func (c *Client) ImportJSON(ctx context.Context, events []json.RawMessage) ([]BatchResult, error) {
	if len(events) == 0 {
		return nil, nil
	}
	// Broken JSON would run into its neighbours.
	if i := slices.IndexFunc(events, func(event json.RawMessage) bool { return !json.Valid(event) }); i >= 0 {
		return nil, fmt.Errorf("event %d is not valid JSON", i)
	}
	body := []byte{'['}
	for _, event := range events {
		body = append(append(body, event...), ',')
	}
	body[len(body)-1] = ']'

	var reply api.BatchResults
	var header http.Header
	_, err := c.caller.do(ctx, call{body: body, reply: &reply, header: &header, build: func(body io.Reader) (*http.Request, error) {
		return api.NewImportEventsRequestWithBody(c.caller.base, nil, jsonType, body)
	}})
	if err != nil {
		return nil, err
	}
	if len(reply.Results) != len(events) {
		return nil, fmt.Errorf("the gateway gave %d results for %d events", len(reply.Results), len(events))
	}
	results := make([]BatchResult, len(events))
	for i, result := range reply.Results {
		results[i].PublishResult = PublishResult{ID: result.ID, Status: result.Status, Recipients: result.Recipients, Replayed: result.Replayed}
		if result.Error.Code == "" {
			continue
		}
		refusal := newError(result.Error)
		if results[i].Err = refusal; refusal.Temporary() {
			refusal.RetryAfter = readRetryAfter(header)
		}
	}
	return results, nil
}

// Export writes all that is held about a user to w, as JSON Lines that each decode
// to an ExportRecord. After an error, what w got is not the whole: once anything
// has been written, the call is not retried.
func (c *Client) Export(ctx context.Context, tenant, user string, w io.Writer) error {
	_, err := c.caller.do(ctx, call{
		build: func(io.Reader) (*http.Request, error) {
			return api.NewExportUserRequest(c.caller.base, &api.ExportUserParams{Tenant: tenant, User: user})
		},
		consume: func(response *http.Response) error { return copyExport(w, response) },
	})
	return err
}

func copyExport(w io.Writer, response *http.Response) error {
	if !strings.HasPrefix(response.Header.Get("Content-Type"), "application/x-ndjson") {
		return notBelfry(response)
	}
	for lines, written := bufio.NewReader(response.Body), 0; ; written++ {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			if err = fmt.Errorf("the export was cut off after %d lines: %w", written, err); written == 0 {
				return linkError{err}
			}
			return err
		}
		if _, err := w.Write(line); err != nil {
			return fmt.Errorf("writing the export: %w", err)
		}
		var record struct{ Kind string }
		if bytes.Contains(line, []byte(`"end"`)) && json.Unmarshal(line, &record) == nil && record.Kind == "end" {
			return nil
		}
	}
}
