package push

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/identity"
	"github.com/belfry-gateway/belfry/internal/testkit/testpush"
)

func composed(t *testing.T, sender *Sender, id identity.Inbox, item *inbox.Item) (message testpush.Message, size int) {
	t.Helper()
	text := sender.compose(id, item).text
	must(t, json.Unmarshal(text, &message))
	if len(text) > maxTextBytes || !utf8.Valid(text) {
		t.Fatalf("the message has %d bytes: %q", len(text), text)
	}
	return message, len(text)
}

func TestMessage(t *testing.T) {
	sender := newSender(t)
	sender.publicURL = "https://belfry.test"
	got, _ := composed(t, sender, alice, newItem(inbox.Content{
		Title: `<b>"Hi"</b>`, Body: "a\nb", URL: "/issues/7", Display: []byte(`{"actor":{"avatar_url":"/ana.png"},"actions":[]}`),
	}))
	equal(t, "message", got, testpush.Message{
		Title: `<b>"Hi"</b>`, Body: "a\nb", URL: "/issues/7", Icon: "/ana.png", ID: "0000000000007", Tenant: "acme",
		Timestamp: 1_700_000_000_123, Gateway: "https://belfry.test", Tag: got.Tag, Click: got.Click,
	})
	untitled, _ := composed(t, sender, alice, newItem(inbox.Content{}))
	equal(t, "title of an item without one", untitled.Title, "test")
}

func TestOnlyOneInboxsItemsOfOneKeyShareATag(t *testing.T) {
	sender, elsewhere := newSender(t), alice
	elsewhere.Tenant = "globex"
	tag := func(id identity.Inbox, key, event string) string {
		item := newItem(inbox.Content{Key: key})
		item.EventID = event
		return sender.compose(id, item).tag
	}
	equal(t, "a later item's tag", tag(alice, "a", "2"), tag(alice, "a", "1"))
	tags := map[string]bool{}
	for _, each := range []string{tag(alice, "a", "1"), tag(alice, "b", "1"), tag(elsewhere, "a", "1"), tag(alice, "", "a"), tag(alice, "", "b")} {
		tags[each] = true
	}
	equal(t, "distinct tags", len(tags), 5)
}

func FuzzLongContentIsCutToFit(f *testing.F) {
	for _, unit := range []string{"a", "é", "語", "🔔", "\x00", `"`, "a🔔\n"} {
		for _, sizes := range [][3]uint16{{1, 9000, 10}, {9000, 0, 0}, {9000, 9000, 2000}, {1, 1, 9000}, {600, 100, 10}} {
			f.Add(unit, sizes[0], sizes[1], sizes[2])
		}
	}
	sender := newSender(f)
	longNames := identity.Inbox{App: strings.Repeat("a", 64), Tenant: strings.Repeat(`"`, 255), User: strings.Repeat("u", 255)}
	f.Fuzz(func(t *testing.T, unit string, titles, bodies, urlBytes uint16) {
		if !utf8.ValidString(unit) || len(unit) > 8 {
			return
		}
		content := inbox.Content{
			Title: "T" + strings.Repeat(unit, int(titles)), Body: strings.Repeat(unit, int(bodies)), URL: strings.Repeat("/", int(urlBytes)),
		}
		for _, id := range []identity.Inbox{alice, longNames} {
			got, size := composed(t, sender, id, newItem(content))
			for cut, whole := range map[string]string{got.Title: content.Title, got.Body: content.Body} {
				if start, marked := strings.CutSuffix(cut, "…"); cut != whole && cut != "" && (!marked || !strings.HasPrefix(whole, start)) {
					t.Errorf("%.50q became %q", whole, cut)
				}
			}
			if got.Title == "" || got.URL != content.URL && (got.URL != "" || urlBytes <= 2000) {
				t.Errorf("the title is %q, and the URL %q", got.Title, got.URL)
			}
			if got.Body != content.Body && strings.TrimSpace(unit) != "" && size < maxTextBytes-50 {
				t.Errorf("the body was cut, in a message of %d bytes", size)
			}
		}
	})
}

func TestAClickTokenServesOnlyAsItWasMade(t *testing.T) {
	links := newSender(t).links
	parse := func(token string) (Click, error) { return ParseClick(links, []byte(`{"token":"`+token+`"}`)) }
	token := clickToken(links, alice, hello)
	click, err := parse(token)
	must(t, err)
	equal(t, "click", click, Click{Inbox: alice, seq: hello.Seq, createdAt: hello.CreatedAt})
	for _, bad := range []string{"", token[1:], token[:20] + "A" + token[21:], links.Token("unsubscribe", alice, make([]byte, 16))} {
		_, err := parse(bad)
		expectRefusal(t, err, "token", "is not the click")
	}
}
