package config

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The scopes of an API key. The API's definition says which routes each opens.
const (
	ScopePublish = "publish"
	ScopeRead    = "read"
	ScopeManage  = "manage"
)

// Scopes returns every scope.
func Scopes() []string { return []string{ScopePublish, ScopeRead, ScopeManage} }

// Grant is what an API key is called in the log, and what it may do.
type Grant struct {
	Name   string
	Scopes []string
}

// Allows reports whether the key has any of the scopes.
func (g *Grant) Allows(scopes ...string) bool {
	return slices.ContainsFunc(scopes, func(scope string) bool { return slices.Contains(g.Scopes, scope) })
}

// Grant returns that of APIKeys[index]. A plain key has every scope, and is named by its place.
func (a *App) Grant(index int) Grant {
	grant := a.Grants[a.APIKeys[index]]
	if grant.Scopes == nil {
		grant.Scopes = Scopes()
	}
	grant.Name = cmp.Or(grant.Name, item("api_keys", index))
	return grant
}

// BroadestKey returns the first of the keys that have the most scopes, or "". It
// prefers those with one of the wanted scopes.
func (a *App) BroadestKey(wanted ...string) (key string) {
	most := 0
	for i := range a.APIKeys {
		grant := a.Grant(i)
		rank := len(grant.Scopes)
		if grant.Allows(wanted...) {
			rank += len(Scopes())
		}
		if rank > most {
			key, most = a.APIKeys[i], rank
		}
	}
	return key
}

// namedKey is the long form of an item of api_keys.
type namedKey struct {
	Name   string   `yaml:"name"`
	Key    string   `yaml:"key"`
	Scopes []string `yaml:"scopes"`
}

// decodeAPIKeys reads a list whose items are keys, or sections with a key.
func (l *loader) decodeAPIKeys(list *yaml.Node, app *App, key string) {
	app.APIKeys, app.Grants = make([]string, len(list.Content)), nil
	for i, node := range list.Content {
		itemKey := item(key, i)
		l.locate(itemKey, node)
		var given namedKey
		if node = dereference(node); node.Kind == yaml.MappingNode {
			given = l.decodeNamedKey(node, itemKey)
		} else if l.decode(node, reflect.ValueOf(&given.Key).Elem(), itemKey); given.Key == "" {
			l.fail(itemKey, "is empty; a value that starts with # or & needs quotes")
		}
		first, named := slices.Index(app.APIKeys[:i], given.Key), node.Kind == yaml.MappingNode
		if _, granted := app.Grants[given.Key]; first >= 0 && given.Key != "" && (named || granted) {
			l.fail(itemKey, "has the same key as %s, and a key has one name and one set of scopes", item("api_keys", first))
		}
		if app.APIKeys[i] = given.Key; !named {
			continue
		}
		if app.Grants == nil {
			app.Grants = map[string]Grant{}
		}
		app.Grants[given.Key] = Grant{Name: given.Name, Scopes: given.Scopes}
	}
}

func (l *loader) decodeNamedKey(node *yaml.Node, key string) (given namedKey) {
	l.decodeSection(node, reflect.ValueOf(&given).Elem(), key)
	if given.Key == "" {
		l.fail(key+".key", "is required, as in {name: support, key: \"${SUPPORT_KEY}\", scopes: [read]}")
	}
	if _, listed := l.places[key+".scopes"]; !listed {
		return given
	}
	// An empty list must not come to mean every scope, as an absent one does.
	known := fmt.Sprintf("the scopes are %s", strings.Join(Scopes(), ", "))
	if len(given.Scopes) == 0 {
		l.fail(key+".scopes", "is empty; %s", known)
	}
	for i, scope := range given.Scopes {
		if given.Scopes[i] = strings.ToLower(scope); !slices.Contains(Scopes(), given.Scopes[i]) {
			l.fail(key+".scopes", "has an unknown scope in place %d; %s", i+1, known)
		}
	}
	given.Scopes = slices.DeleteFunc(Scopes(), func(scope string) bool { return !slices.Contains(given.Scopes, scope) })
	return given
}
