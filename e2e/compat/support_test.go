//go:build compat

package compat

import (
	"fmt"
	"net/http"
	"net/url"
	"testing"
)

// expectSupportToFind requires history and search to show what the release stored, and nothing that it did not record.
func (s *site) expectSupportToFind(t *testing.T) {
	type fate struct {
		Read, Removed bool
		ReadAt        string `json:"read_at"`
		RemovedAt     string `json:"removed_at"`
		RemovedReason string `json:"removed_reason"`
	}
	for id, want := range map[string]fate{"read": {Read: true}, "unread": {}, "delete": {Removed: true}, "replaced": {Removed: true}} {
		var history struct{ Items []fate }
		query := ann.Query()
		query.Set("event_id", id)
		s.call(t, http.MethodGet, "/v1/users/history", query, nil, &history)
		must(t, equal("the history of "+id, fmt.Sprint(history.Items), fmt.Sprint([]fate{want})))
	}
	type event struct{ ID, Title string }
	for filter, want := range map[[2]string][]event{
		{"status", "scheduled"}:   {{ID: "next year"}},
		{"status", "retracted"}:   {{ID: "retracted early"}, {ID: "retracted"}},
		{"type", "order.shipped"}: {{"full", "T\x00é"}},
	} {
		var found struct{ Items []event }
		s.call(t, http.MethodGet, "/v1/events/search", url.Values{"tenant": {tenant}, filter[0]: {filter[1]}}, nil, &found)
		must(t, equal("the events with "+filter[1], fmt.Sprint(found.Items), fmt.Sprint(want)))
	}
}
