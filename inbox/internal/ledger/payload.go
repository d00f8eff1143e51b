package ledger

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
)

// Payload is the columns of an event that its recipients see.
type Payload struct {
	Name, eventType                       string
	title, body, url, category, key, data []byte
	schemaVersion, occurredAt, ExpiresAt  int64
	extras                                []byte
}

// Fields lists the columns in the order in which statements select them.
func (p *Payload) Fields() []any {
	return []any{
		&p.Name, &p.eventType, &p.title, &p.body, &p.url, &p.category, &p.key, &p.data,
		&p.schemaVersion, &p.occurredAt, &p.ExpiresAt, &p.extras,
	}
}

// Wiped says that no inbox holds the event, and only its id is remembered.
func (p *Payload) Wiped() bool { return p.eventType == "" }

// Expired takes the database's time.
func (p *Payload) Expired(now int64) bool { return p.ExpiresAt > 0 && p.ExpiresAt <= now }

// Topic is the one that the event was sent to, if any.
func (p *Payload) Topic() string { return unpackExtras(p.extras).topic }

// Content copies the texts.
func (p *Payload) Content() *inbox.Content { return p.content(unpackExtras(p.extras)) }

func (p *Payload) content(x extras) *inbox.Content {
	return &inbox.Content{
		Type: p.eventType, Title: string(p.title), Body: string(p.body), URL: string(p.url),
		Category: string(p.category), Key: string(p.key), Data: p.data, Display: x.display, GroupTitle: x.groupTitle,
		SchemaVersion: p.schemaVersion, OccurredAt: Instant(p.occurredAt), ExpiresAt: Instant(p.ExpiresAt),
	}
}

// Item is the event in one inbox.
func (p *Payload) Item(state ItemState) *inbox.Item {
	_, eventID := SplitName(p.Name)
	x := unpackExtras(p.extras)
	item := newItem(eventID, x.topic, p.content(x), state)
	if item.Count > 1 {
		item.Content = counted(item.Content, item.Count)
	}
	return item
}

// counted returns a copy of a group's content with the title for a count above 1.
func counted(content *inbox.Content, count int64) *inbox.Content {
	filled := *content
	filled.Title = strings.ReplaceAll(content.GroupTitle, "{count}", strconv.FormatInt(count, 10))
	return &filled
}

// Apply reports whether the patch has changed the content.
func (p *Payload) Apply(patch inbox.Patch) (changed bool, err error) {
	set := func(field *[]byte, value []byte) {
		changed = changed || !bytes.Equal(*field, value)
		*field = value
	}
	for field, text := range map[*[]byte]*string{&p.title: patch.Title, &p.body: patch.Body, &p.url: patch.URL} {
		if text != nil {
			set(field, Blob(*text))
		}
	}
	if patch.Data != nil {
		set(&p.data, Blob(string(*patch.Data)))
	}
	if patch.Display != nil {
		x := unpackExtras(p.extras)
		if x.display, err = patchDisplay(x.display, *patch.Display); err != nil {
			return false, err
		}
		set(&p.extras, x.pack())
	}
	return changed, nil
}

// Save queues the writing of what Apply has changed, to the locked event with the id.
func (p *Payload) Save(tx sqldb.Tx, id int64) {
	tenant, _ := SplitName(p.Name)
	content := p.Content()
	tx.Exec("edit_event", id, p.title, p.body, p.url, p.data, int64(content.Size()), p.extras, actorDigest(tenant, content.Display))
}

// newItem leaves a group's title to its caller.
func newItem(eventID, topic string, content *inbox.Content, state ItemState) *inbox.Item {
	marks := state.Marks
	item := &inbox.Item{
		Content: content, Seq: state.Seq, EventID: eventID, CreatedAt: Instant(state.Tag), Topic: topic,
		Seen: marks&markSeen != 0, Read: marks&markRead != 0, Archived: marks&markArchived != 0, Muted: marks&markMuted != 0,
		Imported: marks&markImported != 0,
	}
	if state.details == nil {
		return item
	}
	d := unpackDetails(state.details)
	item.Count, item.Chosen = d.count, d.chosen
	if marks&marksOfSnooze == marksOfSnooze {
		item.SnoozedUntil = Instant(d.snoozedUntil)
	}
	if d.createdAt != 0 {
		item.CreatedAt = Instant(d.createdAt)
	}
	if d.clickedAt != 0 {
		item.ClickedAt = Instant(d.clickedAt)
	}
	return item
}
