package ingest

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/belfry-gateway/belfry/biz/document"
	"github.com/belfry-gateway/belfry/biz/event"
	"github.com/belfry-gateway/belfry/internal/identity"
)

const (
	// maxSalvagedUsers leaves room for an event that was refused for having too many.
	maxSalvagedUsers = 5 * event.MaxUsers
	maxScannedFields = 16
)

// clues are what can be made out of an event that is not valid.
type clues struct {
	eventType, tenant, traceparent string
	users                          []string
}

// salvage takes the usual mistakes for what they meant, so that an erasure finds
// the letter: JSON that was encoded twice, wrapped in a list, or quoted badly.
func salvage(payload []byte) clues {
	payload = document.Trim(payload)
	if inner, err := jsontext.AppendUnquote(nil, payload); err == nil {
		payload = document.Trim(inner)
	}
	var found clues
	rest, whole := found.read(payload)
	found.scan(rest)
	if whole || len(found.users) > 0 {
		found.tenant = cmp.Or(found.tenant, identity.DefaultTenant)
	}
	slices.Sort(found.users)
	found.users = slices.Compact(found.users)
	return found
}

// read notes the fields of an object for as far as it is JSON, and returns the rest.
func (c *clues) read(payload []byte) (rest []byte, whole bool) {
	decoder := newDecoder(payload)
	if decoder.PeekKind() != '{' {
		return payload, false
	}
	var field string
	for {
		token, err := decoder.ReadToken()
		depth := decoder.StackDepth()
		if err != nil || depth == 0 {
			return payload[decoder.InputOffset():], err == nil
		}
		if token.Kind() != '"' && token.Kind() != '0' {
			continue
		}
		switch within, tokens := decoder.StackIndex(depth); {
		case depth == 1 && tokens%2 == 1:
			field = strings.ToLower(token.String())
		case depth == 1 && field == "users" && strings.HasPrefix(token.String(), "["):
			// The fields of a stream entry are all text.
			c.noteEach(field, []byte(token.String()))
		case depth == 1, depth == 2 && within == '[':
			c.note(field, token.String())
		}
	}
}

var ownerField = regexp.MustCompile(`(?i)"(tenant|users|subject)"\s*:`)

// scan looks in text that is no object for the owners that are still unknown. It
// cannot tell their depth, so the first of each counts.
func (c *clues) scan(text []byte) {
	for _, at := range ownerField.FindAllSubmatchIndex(text, maxScannedFields) {
		field := strings.ToLower(string(text[at[2]:at[3]]))
		if field == "tenant" && c.tenant == "" || field != "tenant" && len(c.users) == 0 {
			c.noteEach(field, text[at[1]:])
		}
	}
}

// noteEach notes the name, or the list of names, with which text begins.
func (c *clues) noteEach(field string, text []byte) {
	for decoder := newDecoder(text); ; {
		token, err := decoder.ReadToken()
		if err == nil && (token.Kind() == '"' || token.Kind() == '0') {
			c.note(field, token.String())
		} else if err != nil || token.Kind() != '[' {
			return
		}
		if decoder.StackDepth() != 1 {
			return
		}
	}
}

func newDecoder(text []byte) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
}

func (c *clues) note(field, text string) {
	if identity.CheckName(text) != nil {
		return
	}
	switch field {
	case "type":
		c.eventType = text
	case "tenant":
		c.tenant = text
	case "traceparent":
		c.traceparent = text
	case "users", "subject", "user", "userid", "user_id", "userids", "user_ids":
		if len(c.users) < maxSalvagedUsers {
			c.users = append(c.users, text)
		}
	}
}
