package config

import (
	"fmt"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"time"
)

const hidden = "(hidden)"

// Setting is one key and its value, fit to be shown.
type Setting struct {
	Key, Value string
}

// Settings lists every setting. Secrets are hidden, and so is all of a URL but
// its scheme and host.
func (c *Config) Settings() []Setting {
	var settings []Setting
	walk(reflect.ValueOf(c), "", func(key string, value reflect.Value) {
		settings = append(settings, Setting{Key: key, Value: show(key, value)})
	})
	return settings
}

// walk visits the settings below value, in the order of their declaration.
func walk(value reflect.Value, key string, visit func(key string, value reflect.Value)) {
	if value = reflect.Indirect(value); !value.IsValid() {
		return // A source has a section only for its own kind.
	}
	if apps, ok := value.Interface().(map[string]*App); ok {
		for _, name := range sortedKeys(apps) {
			walk(reflect.ValueOf(apps[name]), join(key, name), visit)
		}
		return
	}
	if categories, ok := value.Interface().(map[string]Category); ok {
		for _, name := range sortedKeys(categories) {
			walk(reflect.ValueOf(categories[name]), join(key, name), visit)
		}
		return
	}
	if escalation, ok := value.Interface().(Escalation); ok && len(escalation.Steps) > 0 {
		for i, s := range escalation.Steps {
			walk(reflect.ValueOf(step{s.After, string(s.Unless), string(s.Via), s.Digest}), item(key, i), visit)
		}
		return
	}
	if sources, ok := value.Interface().([]Source); ok {
		for i, source := range sources {
			walk(reflect.ValueOf(source), item(key, i), visit)
		}
		return
	}
	if value.Kind() != reflect.Struct {
		visit(key, value)
		return
	}
	for _, name := range childNames(value.Type()) {
		walk(child(value, name), join(key, name), visit)
	}
}

func show(key string, value reflect.Value) string {
	switch v := value.Interface().(type) {
	case time.Duration:
		return formatDuration(v)
	case Bytes:
		return formatBytes(v)
	case []string:
		if strings.HasSuffix(key, "keys") || strings.HasSuffix(key, "secrets") {
			v = slices.Repeat([]string{hidden}, len(v))
		}
		return strings.Join(v, ", ")
	case string:
		if v != "" && strings.HasSuffix(key, "url") && key != "public_url" && !strings.HasSuffix(key, ".site_url") {
			return showURL(v)
		}
		if v != "" && (strings.HasSuffix(key, ".password") || strings.HasSuffix(key, ".token") || strings.HasSuffix(key, ".private_key")) {
			return hidden
		}
		if strings.HasSuffix(key, "].map") {
			return strings.Join(strings.Fields(v), " ")
		}
	}
	return fmt.Sprint(value.Interface())
}

func showURL(text string) string {
	parsed, err := url.Parse(text)
	// An @ past the host means that a password held a slash, and was taken for the host.
	if err != nil || parsed.Host == "" || strings.Contains(parsed.Path+parsed.RawQuery+parsed.Fragment, "@") {
		return hidden
	}
	return parsed.Scheme + "://" + parsed.Host + "/" + hidden
}

// child returns the zero Value if the section has no such key.
func child(section reflect.Value, name string) reflect.Value {
	for field, value := range section.Fields() {
		if name != "-" && field.Tag.Get("yaml") == name {
			return value
		}
	}
	return reflect.Value{}
}

func childNames(section reflect.Type) []string {
	var names []string
	for field := range section.Fields() {
		if name := field.Tag.Get("yaml"); name != "-" {
			names = append(names, name)
		}
	}
	return names
}

func join(key, name string) string {
	if key == "" {
		return name
	}
	return key + "." + name
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
