package push

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"sort"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/belfry-gateway/belfry/conn/frame"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/identity"
)

const (
	// longestTTL is how long a push service may keep a message for a browser that is away.
	longestTTL = 7 * 24 * time.Hour
	// In a message that is too long, the title gets shareBytes, and an icon must leave the body as many.
	shareBytes = 500
	// labelBytes gives the 32 characters that a Topic header may have.
	labelBytes = 24
)

// notice is one item, ready to be encrypted for each of its user's browsers.
type notice struct {
	text []byte
	ttl  time.Duration
	// tag is the same for the notifications that replace one another.
	tag   string
	keyed bool
}

func (s *Sender) compose(id identity.Inbox, item *inbox.Item) notice {
	n := notice{ttl: longestTTL, keyed: item.Key != ""}
	if !item.ExpiresAt.IsZero() {
		n.ttl = min(max(time.Until(item.ExpiresAt), 0), longestTTL)
	}
	if n.keyed {
		n.tag = label([]byte(id.Key()), "key "+item.Key)
	} else {
		n.tag = label([]byte(id.Key()), "event "+item.EventID)
	}
	start := strconv.AppendInt([]byte(`{"timestamp":`), item.CreatedAt.UnixMilli(), 10)
	start = appendMember(start, "id", frame.ItemID(item.Seq))
	start = appendMember(start, "tenant", id.Tenant)
	start = appendMember(start, "tag", n.tag)
	start = appendMember(start, "click", clickToken(s.links, id, item))
	start = appendMember(start, "gateway", s.publicURL)
	n.text = append(appendContent(start, item), '}')
	return n
}

// topic has a push service drop an earlier message that still waits. The service
// can read it, so it is made with a secret that the service lacks.
func (n *notice) topic(to *inbox.Subscription) string { return label(to.Auth[:], n.tag) }

func label(secret []byte, text string) string {
	mac := hmac.New(sha256.New, secret)
	mac.Write([]byte(text))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil)[:labelBytes])
}

// appendContent adds as much as fits. Text may be cut, but a URL is whole or absent.
func appendContent(start []byte, item *inbox.Item) []byte {
	const limit = maxTextBytes - len("}")
	title, icon := cmp.Or(item.Title, item.Type), avatarOf(item)
	whole := appendMember(appendMember(start, "title", title), "url", item.URL)
	if whole = appendMember(appendMember(whole, "icon", icon), "body", item.Body); len(whole) <= limit {
		return whole
	}
	text := appendCut(start, "title", title, len(start)+shareBytes)
	if with := appendMember(text, "url", item.URL); len(with) <= limit {
		text = with
	}
	if with := appendMember(text, "icon", icon); len(with) <= limit-shareBytes {
		text = with
	}
	return appendCut(text, "body", item.Body, limit)
}

// appendCut adds the longest start of value, in whole characters, that keeps text within limit.
func appendCut(text []byte, name, value string, limit int) []byte {
	if whole := appendMember(text, name, value); len(whole) <= limit {
		return whole
	}
	upTo := func(end int) []byte {
		for end > 0 && end < len(value) && !utf8.RuneStart(value[end]) {
			end--
		}
		return appendMember(text, name, strings.TrimSpace(value[:end])+"…")
	}
	tooLong := sort.Search(min(len(value), limit), func(end int) bool { return len(upTo(end)) > limit })
	if tooLong == 0 {
		return text
	}
	return upTo(tooLong - 1)
}

func appendMember(text []byte, name, value string) []byte {
	if value == "" {
		return text
	}
	text, _ = jsontext.AppendQuote(append(text, `,"`+name+`":`...), value) // Stored text is valid UTF-8.
	return text
}

func avatarOf(item *inbox.Item) string {
	var display struct {
		Actor struct {
			AvatarURL string `json:"avatar_url"`
		} `json:"actor"`
	}
	if len(item.Display) == 0 || json.Unmarshal(item.Display, &display) != nil {
		return ""
	}
	return display.Actor.AvatarURL
}
