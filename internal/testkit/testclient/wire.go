package testclient

import (
	"encoding/json"
	"fmt"
	"net/http"
	"time"
)

// Event is what a backend publishes.
type Event struct {
	ID        string          `json:"id,omitempty"`
	Type      string          `json:"type"`
	Tenant    string          `json:"tenant,omitempty"`
	Users     []string        `json:"users,omitempty"`
	Topic     string          `json:"topic,omitempty"`
	Everyone  bool            `json:"everyone,omitempty"`
	Title     string          `json:"title,omitempty"`
	Body      string          `json:"body,omitempty"`
	URL       string          `json:"url,omitempty"`
	Category  string          `json:"category,omitempty"`
	Data      json.RawMessage `json:"data,omitempty"`
	Delivery  string          `json:"delivery,omitempty"`
	Key       string          `json:"key,omitempty"`
	DeliverAt time.Time       `json:"deliver_at,omitzero"`
	ExpiresAt time.Time       `json:"expires_at,omitzero"`
	Escalate  *Escalate       `json:"escalate,omitempty"`

	Actor      Actor    `json:"actor,omitzero"`
	Actions    []Action `json:"actions,omitempty"`
	Except     []string `json:"except,omitempty"`
	GroupTitle string   `json:"group_title,omitempty"`
}

// Actor is who caused an event.
type Actor struct {
	ID        string `json:"id,omitempty"`
	Name      string `json:"name,omitempty"`
	AvatarURL string `json:"avatar_url,omitempty"`
}

// Action is a button on an item.
type Action struct {
	ID    string `json:"id"`
	Label string `json:"label"`
	URL   string `json:"url,omitempty"`
	Style string `json:"style,omitempty"`
	Done  string `json:"done,omitempty"`
}

// Escalate asks for a webhook if an item does not reach a state in time.
type Escalate struct {
	After  string `json:"after"`
	Unless string `json:"unless,omitempty"`
}

// Result answers a publish. Error is set only within a batch.
type Result struct {
	ID         string `json:"id"`
	Status     string `json:"status"`
	Recipients int    `json:"recipients"`
	Replayed   bool   `json:"replayed"`
	Error      *Error `json:"error"`
}

// Item is one event in one inbox, or a live event.
type Item struct {
	ID            string          `json:"id"`
	EventID       string          `json:"event_id"`
	Type          string          `json:"type"`
	Title         string          `json:"title"`
	Body          string          `json:"body"`
	URL           string          `json:"url"`
	Category      string          `json:"category"`
	Key           string          `json:"key"`
	Data          json.RawMessage `json:"data"`
	SchemaVersion int64           `json:"schema_version"`
	CreatedAt     string          `json:"created_at"`
	OccurredAt    string          `json:"occurred_at"`
	ExpiresAt     string          `json:"expires_at"`
	Seen          bool            `json:"seen"`
	Read          bool            `json:"read"`
	Archived      bool            `json:"archived"`

	Actor        Actor    `json:"actor"`
	Actions      []Action `json:"actions"`
	Topic        string   `json:"topic"`
	Chosen       string   `json:"chosen"`
	Count        int64    `json:"count"`
	Muted        bool     `json:"muted"`
	SnoozedUntil string   `json:"snoozed_until"`
}

// Preferences are a user's choices.
type Preferences struct {
	Categories map[string]map[string]bool `json:"categories"`
	Topics     map[string]map[string]bool `json:"topics"`
	QuietHours struct{ From, To string }  `json:"quiet_hours"`
	TimeZone   string                     `json:"time_zone"`
	Version    int64                      `json:"version"`
}

// Counts are an inbox's badges.
type Counts struct {
	Unread  int64 `json:"unread"`
	Unseen  int64 `json:"unseen"`
	Version int64 `json:"version"`
}

// Page is one reply of the list route.
type Page struct {
	Items   []Item `json:"items"`
	Next    string `json:"next"`
	Cursor  string `json:"cursor"`
	Version int64  `json:"version"`
	Counts  Counts `json:"counts"`
}

// The kinds of frame.
const (
	KindHello         = "hello"
	KindReset         = "reset"
	KindNotification  = "notification"
	KindUpdated       = "updated"
	KindState         = "state"
	KindPreferences   = "preferences"
	KindSynced        = "synced"
	KindLive          = "live"
	KindPing          = "ping"
	KindAuthenticated = "authenticated"
	KindClose         = "close"
)

// Frame is one message of a stream.
type Frame struct {
	Kind       string   `json:"kind"`
	Cursor     string   `json:"cursor"`
	Version    int64    `json:"version"`
	Connection string   `json:"connection"`
	Heartbeat  float64  `json:"heartbeat"`
	Reason     string   `json:"reason"`
	Item       *Item    `json:"item"`
	Replaces   string   `json:"replaces"`
	Replayed   bool     `json:"replayed"`
	Counts     *Counts  `json:"counts"`
	Action     string   `json:"action"`
	IDs        []string `json:"ids"`
	UpTo       string   `json:"up_to"`
	Event      *Item    `json:"event"`
	ExpiresAt  string   `json:"expires_at"`
	Code       int      `json:"code"`
	Retry      bool     `json:"retry"`

	Silent      bool         `json:"silent"`
	Preferences *Preferences `json:"preferences"`

	// Raw is the frame as it was sent.
	Raw string `json:"-"`
}

// Error is a reply whose status is not 2xx, or one event's error in a batch.
type Error struct {
	Status int         `json:"-"`
	Header http.Header `json:"-"`

	Code      string `json:"code"`
	Reason    string `json:"reason"`
	Message   string `json:"message"`
	Field     string `json:"field"`
	RequestID string `json:"request_id"`
	ID        string `json:"id"`
}

func (e *Error) Error() string {
	return fmt.Sprintf("status %d %s %s: %s", e.Status, e.Code, e.Reason, e.Message)
}
