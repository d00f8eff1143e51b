package config

import (
	"fmt"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"
)

// decode stores a node in a setting or a section. The library's own decoding
// would stop short of naming keys, take 25 for nanoseconds and quote secrets.
func (l *loader) decode(node *yaml.Node, target reflect.Value, key string) {
	node = dereference(node)
	switch {
	case isNull(node):
		l.warn(key, "has no value, so it counts as absent")
	case node.Tag != "" && !strings.HasPrefix(node.Tag, "!!"):
		l.fail(key, "starts with !, which YAML reads as a tag; put it in quotes")
	case target.Type().Implements(reflect.TypeFor[broker]()):
		target.Set(reflect.New(target.Type().Elem()))
		target.Interface().(broker).setDefaults()
		l.decodeSection(node, target.Elem(), key)
	case target.Type() == reflect.TypeFor[ClientTLS]() && node.Kind == yaml.ScalarNode:
		l.decode(node, child(target, "enabled"), key)
	case target.Type() == reflect.TypeFor[Escalation]() && node.Kind == yaml.SequenceNode:
		target.Set(reflect.ValueOf(Escalation{Steps: l.decodeSteps(node, key)}))
	case target.Kind() == reflect.Struct:
		l.decodeSection(node, target, key)
	case target.Type() == reflect.TypeFor[map[string]*App]():
		l.eachEntry(node, key, func(name, key string, value *yaml.Node) {
			app := NewApp(name)
			target.SetMapIndex(reflect.ValueOf(name), reflect.ValueOf(app))
			l.decode(value, reflect.ValueOf(app).Elem(), key)
		})
	case target.Type() == reflect.TypeFor[map[string]Category]():
		target.Set(reflect.ValueOf(l.decodeCategories(node, key)))
	case target.Kind() == reflect.Slice && node.Kind == yaml.SequenceNode:
		l.decodeList(node, target, key)
	case target.Type() == reflect.TypeFor[[]Source](), node.Kind != yaml.ScalarNode && target.Kind() == reflect.Slice:
		l.fail(key, "must be a list, whose items start with a dash")
	case node.Kind != yaml.ScalarNode && strings.HasSuffix(key, "].map"):
		l.fail(key, "was read as YAML, not as a jq program; write `map: |`, and the program indented below it")
	case node.Kind != yaml.ScalarNode:
		l.fail(key, "must be a single value, not a list or a section")
	default:
		text, err := l.expand(key, node.Value)
		if text == node.Value && node.Style == 0 {
			l.warnOfSlips(key, text)
		}
		if err == nil {
			err = setFromText(target, text)
		}
		if err != nil {
			l.fail(key, "%v", err)
		}
	}
}

func (l *loader) decodeSection(node *yaml.Node, section reflect.Value, key string) {
	l.eachEntry(node, key, func(name, key string, value *yaml.Node) {
		if app, ofApp := section.Addr().Interface().(*App); ofApp && name == "api_keys" && dereference(value).Kind == yaml.SequenceNode {
			l.decodeAPIKeys(dereference(value), app, key)
			return
		}
		if setting := child(section, name); setting.IsValid() {
			l.decode(value, setting, key)
			return
		}
		known := childNames(section.Type())
		if guess := nearest(name, known); guess != "" {
			l.fail(key, "is not a setting; did you mean %s?", guess)
		} else {
			l.fail(key, "is not a setting; the keys here are %s", strings.Join(known, ", "))
		}
	})
}

func (l *loader) decodeList(node *yaml.Node, list reflect.Value, key string) {
	list.Set(reflect.MakeSlice(list.Type(), len(node.Content), len(node.Content)))
	for i, item := range node.Content {
		itemKey := fmt.Sprintf("%s[%d]", key, i)
		l.locate(itemKey, item)
		if source, ok := list.Index(i).Addr().Interface().(*Source); ok {
			*source = NewSource()
		}
		l.decode(item, list.Index(i), itemKey)
		if list.Index(i).IsZero() {
			l.fail(itemKey, "is empty; a value that starts with # or & needs quotes")
		}
	}
}

// eachEntry visits a mapping's entries: first those merged in with <<, so that
// its own win.
func (l *loader) eachEntry(node *yaml.Node, key string, visit func(name, key string, value *yaml.Node)) {
	if node.Kind != yaml.MappingNode {
		l.fail(key, "must be a section, with key: value lines indented below it")
		return
	}
	// Unlike this walk, the library notices an anchor that merges itself.
	var merged map[string]yaml.Node
	if err := node.Decode(&merged); err != nil && !l.reportRepeats(node, key) {
		l.fail(key, "has a key that is not plain text, or a << that merges something other than another section")
		return
	}
	own := map[string]bool{}
	for i := 0; i < len(node.Content); i += 2 {
		own[node.Content[i].Value] = true
	}
	for _, name := range sortedKeys(merged) {
		if value := merged[name]; !own[name] {
			l.locate(join(key, name), &value)
			visit(name, join(key, name), &value)
		}
	}
	for i := 0; i < len(node.Content); i += 2 {
		if name := node.Content[i]; name.Tag != "!!merge" {
			l.locate(join(key, name.Value), name)
			visit(name.Value, join(key, name.Value), node.Content[i+1])
		}
	}
}

func (l *loader) reportRepeats(node *yaml.Node, key string) (found bool) {
	lines := map[string]int{}
	for i := 0; i < len(node.Content); i += 2 {
		name := node.Content[i]
		if first, repeated := lines[name.Value]; repeated {
			l.locate(join(key, name.Value), name)
			l.fail(join(key, name.Value), "is set twice, first on line %d", first)
			found = true
		}
		lines[name.Value] = name.Line
	}
	return found
}

func (l *loader) locate(key string, node *yaml.Node) {
	l.places[key] = place{line: fmt.Sprintf("%s:%d", l.file, node.Line)}
}

func dereference(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}
