package frame

import (
	"bytes"
	"encoding/json"
	"math"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/belfry-gateway/belfry/inbox"
)

func TestFramesOnTheWire(t *testing.T) {
	at := time.Date(2027, 1, 5, 9, 0, 0, 1000, time.FixedZone("", 3600))
	const data = `{"id":9007199254740993,"p":1.10,"o":{},"a":[],"h":"<b>"}`
	whole := inbox.Content{
		Type: "t", Title: "<a>\n", Body: "b", URL: "/u?a&b", Category: "c", Key: "k",
		Data: []byte(data), SchemaVersion: 2, OccurredAt: at, ExpiresAt: at,
	}
	bare := &inbox.Item{Content: &inbox.Content{Type: "t", SchemaVersion: 1}, Seq: 7, EventID: "e", CreatedAt: at, Seen: true}
	counts := inbox.Counts{Unread: 2, Unseen: 1}
	entry := func(e inbox.Entry, replayed bool, counts *inbox.Counts) []byte {
		e.Position = storedPosition
		return AppendEntry(nil, ownHash, &e, replayed, counts)
	}
	expand := strings.NewReplacer(
		"CURSOR", `"cursor":"`+storedCursor+`","version":7`,
		"COUNTS", `"counts":{"unread":2,"unseen":1,"version":7}`,
		"ITEM", `"item":{"id":"0000000000007","event_id":"e","type":"t","schema_version":1,"created_at":"2027-01-05T08:00:00.000001Z","seen":true,"read":false,"archived":false}`,
		"TIME", `"2027-01-05T08:00:00.000001Z"`,
		"DATA", data,
	)
	for _, c := range []struct {
		got  []byte
		want string
	}{
		{AppendHello(nil, ownHash, &storedPosition, "c", 25*time.Second), `{"kind":"hello",CURSOR,"connection":"c","heartbeat":25}`},
		{AppendHello(nil, ownHash, nil, "c", time.Second/2), `{"kind":"hello","connection":"c","heartbeat":0.5}`},
		{AppendReset(nil, ownHash, storedPosition, ResetForeign), `{"kind":"reset",CURSOR,"reason":"foreign_cursor"}`},
		{AppendSynced(nil, ownHash, storedPosition, counts), `{"kind":"synced",CURSOR,COUNTS}`},
		{entry(inbox.Entry{Kind: inbox.EntryItem, Item: bare}, false, &counts), `{"kind":"notification",CURSOR,ITEM,COUNTS}`},
		{
			entry(inbox.Entry{Kind: inbox.EntryItem, Item: bare, Replaces: 3}, true, nil),
			`{"kind":"notification",CURSOR,ITEM,"replaces":"0000000000003","replayed":true}`,
		},
		{entry(inbox.Entry{Kind: inbox.EntryEdit, Item: bare}, true, nil), `{"kind":"updated",CURSOR,ITEM}`},
		{
			entry(inbox.Entry{Kind: inbox.EntryState, Action: inbox.ActionRead, Selection: inbox.Selection{Seqs: []int64{1, 255}}}, false, &counts),
			`{"kind":"state",CURSOR,"action":"read","ids":["0000000000001","00000000000ff"],COUNTS}`,
		},
		{
			entry(inbox.Entry{Kind: inbox.EntryState, Action: inbox.ActionDelete, Selection: inbox.Selection{UpTo: 5}}, false, nil),
			`{"kind":"state",CURSOR,"action":"delete","up_to":"0000000000005"}`,
		},
		{
			AppendLive(nil, &inbox.Event{ID: "e", Content: whole, Topic: "p"}),
			`{"kind":"live","event":{"id":"e","type":"t","title":"<a>\n","body":"b","url":"/u?a&b","category":"c","key":"k",` +
				`"data":DATA,"schema_version":2,"occurred_at":TIME,"expires_at":TIME,"topic":"p"}}`,
		},
		{AppendAuthenticated(nil, at), `{"kind":"authenticated","expires_at":TIME}`},
		{AppendClose(nil, 4409, "evicted", false), `{"kind":"close","code":4409,"reason":"evicted","retry":false}`},
	} {
		if want := expand.Replace(c.want); string(c.got) != want || !json.Valid(c.got) {
			t.Errorf("\n got %s\nwant %s", c.got, want)
		}
	}
}

func TestAnyTextStaysTextOnOneLine(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		title := rapid.String().Draw(t, "title") + "\r\n\x00\"\\\u2028"
		encoded := AppendItem(nil, &inbox.Item{Content: &inbox.Content{Title: title}})
		var decoded struct{ Title string }
		if err := json.Unmarshal(encoded, &decoded); err != nil || decoded.Title != title || bytes.ContainsAny(encoded, "\r\n\x00") {
			t.Fatalf("%q became %s (%v)", title, encoded, err)
		}
	})
}

func TestItemIDsSortAndParse(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := rapid.Int64Range(1, maxSeq).Draw(t, "a"), rapid.Int64Range(1, maxSeq).Draw(t, "b")
		if seq, ok := ParseItemID(ItemID(a)); !ok || seq != a || (a < b) != (ItemID(a) < ItemID(b)) {
			t.Fatalf("%d and %d are %s and %s", a, b, ItemID(a), ItemID(b))
		}
	})
	for _, id := range []string{"", "7", "0000000000000", "00000000000FF", "+000000000007", "-000000000007", "10000000000007"} {
		if seq, ok := ParseItemID(id); ok {
			t.Errorf("%q parsed as %d", id, seq)
		}
	}
}

func TestEncodingAnEntryAllocatesNothing(t *testing.T) {
	item := &inbox.Item{Content: &inbox.Content{Type: "t", Title: "a\nb", Data: []byte("{}")}, Seq: 1, EventID: "e", CreatedAt: time.Now()}
	entry := &inbox.Entry{Position: inbox.Position{Seq: maxSeq, Tag: math.MaxInt64}, Kind: inbox.EntryItem, Item: item}
	buffer := make([]byte, 0, 1024)
	if allocations := testing.AllocsPerRun(100, func() { AppendEntry(buffer, ownHash, entry, true, &inbox.Counts{}) }); allocations != 0 {
		t.Fatalf("%v allocations", allocations)
	}
}
