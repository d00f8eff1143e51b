package config

import (
	"reflect"
	"slices"
)

// Reloaded returns the settings that a gateway which runs with c has once it has
// read fresh: c's, with fresh's apps. Of an app, require_tenant, push, email and the webhook's
// URL stay too, because sources and jobs were started with them. pending names
// the keys that differ from fresh's, and so wait for a restart.
func (c *Config) Reloaded(fresh *Config) (next *Config, pending []string) {
	next = new(*c)
	next.Apps = make(map[string]*App, len(fresh.Apps))
	for name, given := range fresh.Apps {
		app, started := *given, Webhook{}
		app.Push, app.Email = defaultPush(), defaultEmail()
		if running := c.Apps[name]; running != nil {
			app.Push, app.Email = running.Push, running.Email
			app.RequireTenant, started = running.RequireTenant, running.Webhook
			app.DigestInterval, app.Webhook.Events = running.DigestInterval, running.Webhook.Events
		}
		if app.Webhook.URL != started.URL {
			app.Webhook = started
		}
		next.Apps[name] = &app
	}

	inEffect, wanted := next.values(), fresh.values()
	for _, key := range slices.Concat(sortedKeys(inEffect), sortedKeys(wanted)) {
		if !reflect.DeepEqual(inEffect[key], wanted[key]) && !slices.Contains(pending, key) {
			pending = append(pending, key)
		}
	}
	return next, pending
}

func (c *Config) values() map[string]any {
	values := map[string]any{}
	walk(reflect.ValueOf(c), "", func(key string, value reflect.Value) { values[key] = value.Interface() })
	return values
}
