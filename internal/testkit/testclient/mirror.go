package testclient

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
)

// Mirror builds an inbox's list and counts from frames alone. The zero value is
// an empty inbox, to be fed from OldestCursor. It may be used concurrently.
type Mirror struct {
	mu      sync.Mutex
	items   map[string]Item
	counts  Counts
	version int64
	// listed is the version of the last list, which includes every frame up to it.
	listed int64
	stale  bool

	preferences Preferences
}

// Load replaces what the mirror holds by a list of the whole inbox.
func (m *Mirror) Load(page Page) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.items = make(map[string]Item, len(page.Items))
	for _, item := range page.Items {
		m.items[item.ID] = item
	}
	m.counts, m.version, m.listed, m.stale = page.Counts, page.Version, page.Version, false
}

// LoadPreferences sets the preferences, which a list does not have. Read them after the list.
func (m *Mirror) LoadPreferences(preferences Preferences) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.preferences = preferences
}

// ComparePreferences fails unless the mirror holds the preferences that the gateway returned.
func (m *Mirror) ComparePreferences(stored Preferences) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	// Printing makes no difference between a nil map and an empty one.
	if fmt.Sprint(m.preferences) != fmt.Sprint(stored) {
		return fmt.Errorf("frames gave the preferences %+v, the gateway has %+v", m.preferences, stored)
	}
	return nil
}

// Apply takes the next frame. It fails on one that repeats or goes back.
func (m *Mirror) Apply(frame Frame) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if frame.Kind == KindReset {
		m.items, m.counts, m.version, m.listed, m.stale = nil, Counts{}, 0, 0, true
		m.preferences = Preferences{}
		return nil
	}
	if frame.Counts != nil && frame.Counts.Version >= m.counts.Version {
		m.counts = *frame.Counts
	}
	changes := frame.Kind == KindNotification || frame.Kind == KindUpdated || frame.Kind == KindState || frame.Kind == KindPreferences
	if frame.Cursor == "" || frame.Version <= m.listed {
		return nil
	}
	if frame.Version < m.version || (changes && frame.Version == m.version) {
		return fmt.Errorf("after version %d came %s", m.version, frame.Raw)
	}
	m.version = frame.Version
	if changes {
		return m.changeLocked(frame)
	}
	return nil
}

func (m *Mirror) changeLocked(frame Frame) error {
	if frame.Kind == KindPreferences {
		if frame.Preferences == nil {
			return fmt.Errorf("%w: no preferences in %s", ErrMalformedFrame, frame.Raw)
		}
		m.preferences = *frame.Preferences
		m.preferences.Version = frame.Version
		return nil
	}
	if frame.Kind == KindState {
		for _, id := range frame.IDs {
			m.actLocked(frame.Action, id)
		}
		if frame.UpTo != "" {
			for id := range m.items {
				if id <= frame.UpTo {
					m.actLocked(frame.Action, id)
				}
			}
		}
		return nil
	}
	if frame.Item == nil {
		return fmt.Errorf("%w: no item in %s", ErrMalformedFrame, frame.Raw)
	}
	_, held := m.items[frame.Item.ID]
	if held && frame.Kind == KindNotification {
		return fmt.Errorf("an item came twice: %s", frame.Raw)
	}
	if held || frame.Kind == KindNotification {
		if m.items == nil {
			m.items = map[string]Item{}
		}
		delete(m.items, frame.Replaces)
		m.items[frame.Item.ID] = *frame.Item
	}
	return nil
}

func (m *Mirror) actLocked(action, id string) {
	item, held := m.items[id]
	if !held {
		return
	}
	switch action {
	case "seen":
		item.Seen = true
	case "read":
		item.Seen, item.Read = true, true
	case "unread":
		item.Read = false
	case "archive", "unarchive":
		item.Archived = action == "archive"
	case "delete":
		delete(m.items, id)
		return
	default:
		m.stale = true
	}
	m.items[id] = item
}

// Item returns the item with an id, if the mirror holds it.
func (m *Mirror) Item(id string) (item Item, held bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	item, held = m.items[id]
	return item, held
}

// Version returns how far the mirror has got.
func (m *Mirror) Version() int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.version
}

// Stale reports whether a reset or an unknown action calls for a new Load.
func (m *Mirror) Stale() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.stale
}

// Page returns what the mirror holds, newest first, in the form of a list.
func (m *Mirror) Page() Page {
	m.mu.Lock()
	defer m.mu.Unlock()
	items := slices.SortedFunc(maps.Values(m.items), func(a, b Item) int { return strings.Compare(b.ID, a.ID) })
	return Page{Items: items, Version: m.version, Counts: m.counts}
}

// Compare names the first difference between the mirror and a list of the whole
// inbox, or between either's counts and a recount of its items.
func (m *Mirror) Compare(listed Page) error {
	held := m.Page()
	if held.Version != listed.Version {
		return fmt.Errorf("frames reached version %d, the list has %d", held.Version, listed.Version)
	}
	if len(held.Items) != len(listed.Items) {
		return fmt.Errorf("frames gave %d items, the list has %d", len(held.Items), len(listed.Items))
	}
	recount := Counts{Version: listed.Version}
	for i, item := range listed.Items {
		if !reflect.DeepEqual(held.Items[i], item) {
			return fmt.Errorf("frames gave %+v, the list has %+v", held.Items[i], item)
		}
		if !item.Archived && !item.Read {
			recount.Unread++
		}
		if !item.Archived && !item.Seen {
			recount.Unseen++
		}
	}
	if held.Counts != recount || listed.Counts != recount {
		return fmt.Errorf("counts are %+v from frames, %+v in the list and %+v recounted", held.Counts, listed.Counts, recount)
	}
	return nil
}
