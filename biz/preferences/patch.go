// Package preferences validates changes to a user's preferences. Each of its
// errors is an *errs.Error that names the field.
package preferences

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/belfry-gateway/belfry/biz/document"
	"github.com/belfry-gateway/belfry/biz/event"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/internal/errs"
)

const (
	maxEntries      = 1000
	switchesExample = `{"inbox": false}`
)

// Patch is a valid JSON Merge Patch.
type Patch struct {
	// JSON is the patch as it is to be merged, with names and times in their usual form.
	JSON []byte
	// grows is the field to blame for too many entries.
	grows string
}

// object is a part of a patch, in which nil removes a member.
type object map[string]any

// Parse validates a patch for a user of the app.
func Parse(raw []byte, app *config.App) (Patch, error) {
	if _, err := document.Object(raw); err != nil {
		return Patch{}, err
	}
	members := object{}
	err := document.Value(document.Trim(raw)).Entries("preferences", "", func(spelled string, value document.Value) error {
		var read func(field string, value document.Value) (any, error)
		name := strings.ToLower(spelled)
		switch name {
		case "categories":
			read = entriesReader(config.CheckCategory, app.Categories)
		case "topics":
			read = entriesReader(checkTopic, nil)
		case "quiet_hours":
			read = readQuietHours
		case "time_zone":
			read = readTimeZone
		case "version", "available", "channels":
			return nil // A form may send back the whole reply that it was filled from.
		default:
			return document.Unknown(document.Member{Spelled: spelled}, "categories, topics, quiet_hours, time_zone")
		}
		return members.set(name, name, value, read)
	})
	if err != nil {
		return Patch{}, err
	}
	patch := Patch{grows: "categories"}
	if members["topics"] != nil {
		patch.grows = "topics"
	}
	patch.JSON, _ = json.Marshal(members) // maps, strings and booleans always encode
	return patch, nil
}

func (o object) set(name, field string, value document.Value, read func(string, document.Value) (any, error)) (err error) {
	if _, repeated := o[name]; repeated {
		return errs.InvalidField.Field(field, "is given more than once")
	}
	if o[name] = nil; !value.IsNull() {
		o[name], err = read(field, value)
	}
	return err
}

func checkTopic(name string) error {
	if event.CheckType("topic", name) != nil {
		return errors.New("no topic can have: theirs are made of A-Z, a-z, 0-9 and ._:/-")
	}
	return nil
}

// entriesReader reads the switches of categories or of topics.
func entriesReader(checkName func(string) error, declared map[string]config.Category) func(string, document.Value) (any, error) {
	return func(parent string, value document.Value) (any, error) {
		entries := object{}
		return entries, value.Entries(parent, `{"comments": `+switchesExample+`}`, func(name string, value document.Value) error {
			if err := checkName(name); err != nil {
				return errs.InvalidField.Field(parent, "has the name %q, which %v", errs.Excerpt(name), err)
			}
			// A patch may remove every entry, and set as many others.
			if len(entries) == 2*maxEntries {
				return refuseEntries(parent)
			}
			return entries.set(name, parent+"."+name, value, func(field string, value document.Value) (any, error) {
				return readSwitches(field, value, declared[name].Required)
			})
		})
	}
}

func readSwitches(parent string, value document.Value, required bool) (object, error) {
	switches := object{}
	return switches, value.Entries(parent, switchesExample, func(spelled string, value document.Value) error {
		channel := strings.ToLower(spelled)
		if channel != "inbox" && channel != "push" && channel != "email" {
			return unknownWithin(parent, spelled, "inbox, push, email")
		}
		return switches.set(channel, parent+"."+channel, value, func(field string, value document.Value) (any, error) {
			on, err := value.Bool(field)
			if err == nil && required && !on {
				err = errs.InvalidField.Field(field, "cannot be turned off, since the app requires this category")
			}
			return on, err
		})
	})
}

func unknownWithin(parent, name, known string) error {
	return errs.UnknownField.Field(parent+"."+errs.Excerpt(name), "is not a known field; the fields are %s", known)
}

func refuseEntries(field string) error {
	return errs.InvalidField.Field(field, "would make more than %d categories and topics in all; null removes one", maxEntries)
}

// Check judges the preferences that the patch results in.
func (p Patch) Check(result *inbox.Preferences) error {
	if len(result.Categories)+len(result.Topics) > maxEntries {
		return refuseEntries(p.grows)
	}
	return checkQuietHours(result.QuietHours)
}
