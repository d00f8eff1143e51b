package ingest

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/belfry-gateway/belfry/biz/document"
	"github.com/belfry-gateway/belfry/biz/event"
	"github.com/belfry-gateway/belfry/internal/identity"
)

// maxSalvagedUsers leaves room for an event that was refused for having too many.
const maxSalvagedUsers = 5 * event.MaxUsers

// clues are what can be made out of an event that is not valid.
type clues struct {
	eventType, tenant, traceparent string
	users                          []string
}

// salvage reads as far as the payload is JSON, and takes the usual mistakes for
// what they meant, so that an erasure finds the letter.
func salvage(payload []byte) clues {
	var found clues
	decoder := jsontext.NewDecoder(bytes.NewBuffer(document.Trim(payload)), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	var field string
	for {
		token, err := decoder.ReadToken()
		depth := decoder.StackDepth()
		if err != nil || depth == 0 {
			if err == nil && token.Kind() == '}' || len(found.users) > 0 {
				found.tenant = cmp.Or(found.tenant, identity.DefaultTenant)
			}
			break
		}
		if token.Kind() != '"' && token.Kind() != '0' {
			continue
		}
		switch within, tokens := decoder.StackIndex(depth); {
		case depth == 1 && within == '{' && tokens%2 == 1:
			field = strings.ToLower(token.String())
		case depth == 1, depth == 2 && within == '[':
			found.note(field, token.String())
		}
	}
	slices.Sort(found.users)
	found.users = slices.Compact(found.users)
	return found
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
