package frame

import (
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/belfry-gateway/belfry/inbox"
)

// An item's id is its number in fixed-width hexadecimal, so that ids sort
// bytewise. The width keeps every version exact in JavaScript.
const (
	itemIDDigits = 13
	maxSeq       = 1<<(4*itemIDDigits) - 1
	hexDigits    = "0123456789abcdef"
)

// ItemID returns the id of the item numbered seq.
func ItemID(seq int64) string {
	return string(appendItemDigits(nil, seq))
}

// ParseItemID returns the number of the item with this id.
func ParseItemID(id string) (seq int64, ok bool) {
	seq, err := strconv.ParseInt(id, 16, 64)
	return seq, err == nil && seq > 0 && ItemID(seq) == id
}

func appendItemDigits(dst []byte, seq int64) []byte {
	for shift := 4 * (itemIDDigits - 1); shift >= 0; shift -= 4 {
		dst = append(dst, hexDigits[seq>>shift&0xf])
	}
	return dst
}

func appendItemID(dst []byte, seq int64) []byte {
	return append(appendItemDigits(append(dst, '"'), seq), '"')
}

// AppendItem appends an item as frames, lists and webhooks show it.
func AppendItem(dst []byte, item *inbox.Item) []byte {
	dst = appendItemID(append(dst, `{"id":`...), item.Seq)
	dst = appendText(dst, `,"event_id":`, item.EventID)
	dst = appendContent(dst, item.Content)
	dst = appendTime(dst, `,"created_at":`, item.CreatedAt)
	dst = strconv.AppendBool(append(dst, `,"seen":`...), item.Seen)
	dst = strconv.AppendBool(append(dst, `,"read":`...), item.Read)
	dst = strconv.AppendBool(append(dst, `,"archived":`...), item.Archived)
	dst = appendText(dst, `,"topic":`, item.Topic)
	if item.Count > 0 {
		dst = strconv.AppendInt(append(dst, `,"count":`...), item.Count, 10)
	}
	dst = appendText(dst, `,"chosen":`, item.Chosen)
	if item.Muted {
		dst = append(dst, `,"muted":true`...)
	}
	dst = appendTime(dst, `,"snoozed_until":`, item.SnoozedUntil)
	return append(dst, '}')
}

func appendContent(dst []byte, content *inbox.Content) []byte {
	dst = appendText(dst, `,"type":`, content.Type)
	dst = appendText(dst, `,"title":`, content.Title)
	dst = appendText(dst, `,"body":`, content.Body)
	dst = appendText(dst, `,"url":`, content.URL)
	dst = appendText(dst, `,"category":`, content.Category)
	dst = appendText(dst, `,"key":`, content.Key)
	if len(content.Data) > 0 {
		dst = append(append(dst, `,"data":`...), content.Data...)
	}
	if display := content.Display; len(display) > len("{}") {
		dst = append(append(dst, ','), display[1:len(display)-1]...)
	}
	dst = strconv.AppendInt(append(dst, `,"schema_version":`...), content.SchemaVersion, 10)
	dst = appendTime(dst, `,"occurred_at":`, content.OccurredAt)
	return appendTime(dst, `,"expires_at":`, content.ExpiresAt)
}

func appendText(dst []byte, name, text string) []byte {
	if text == "" {
		return dst
	}
	return AppendString(append(dst, name...), text)
}

func appendTime(dst []byte, name string, at time.Time) []byte {
	if at.IsZero() {
		return dst
	}
	dst = append(append(dst, name...), '"')
	return append(at.UTC().AppendFormat(dst, time.RFC3339Nano), '"')
}

// AppendString appends text as a JSON string.
func AppendString(dst []byte, text string) []byte {
	// The only error is invalid UTF-8, for which U+FFFD has been written.
	dst, _ = jsontext.AppendQuote(dst, text)
	return dst
}
