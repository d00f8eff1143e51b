package translate

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/belfry-gateway/belfry/biz/document"
	"github.com/belfry-gateway/belfry/biz/event"
	"github.com/belfry-gateway/belfry/internal/identity"
)

// Stated is what an event that is not valid has in the fields of a valid one.
type Stated struct {
	Tenant, Traceparent string
	Users               []string
	eventType           string
}

// readStated reads an object for as far as it is JSON. A field of the wrong shape states nothing.
func readStated(object []byte) (stated Stated) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(document.Trim(object)), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	if token, err := decoder.ReadToken(); err != nil || token.Kind() != '{' {
		return stated
	}
	for {
		name, err := decoder.ReadToken()
		if err != nil {
			return stated
		}
		if name.Kind() == '}' {
			stated.Tenant = cmp.Or(stated.Tenant, identity.DefaultTenant)
			return stated
		}
		field := strings.ToLower(name.String())
		raw, err := decoder.ReadValue()
		if err != nil {
			return stated
		}
		switch value := document.Value(raw); field {
		case "type":
			stated.eventType, _ = value.Label(field)
		case "traceparent":
			stated.Traceparent, _ = value.Text(field)
		case "users":
			stated.Users, _ = value.NamesUpTo(field, event.MaxUsers)
		case "tenant":
			if tenant, err := value.Name(field); err == nil {
				stated.Tenant = tenant
			}
		}
	}
}
