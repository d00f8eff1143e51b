package config

import (
	"fmt"
	"reflect"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/identity"
)

const maxCategoryBytes = 128

// Category is a kind of notification that an app offers in its users' preferences.
type Category struct {
	// Label is what users see in place of the name.
	Label string `yaml:"label"`
	// Required has its events ignore preferences.
	Required bool `yaml:"required"`
	// Escalate is for its events that have none.
	Escalate Escalation `yaml:"escalate"`
}

// Escalation is an event's escalate. The zero value is none.
type Escalation struct {
	After  time.Duration `yaml:"after"`
	Unless string        `yaml:"unless"`
	// Steps are what the file has as a list, in place of those two.
	Steps []inbox.Step `yaml:"-"`
}

// CheckCategory refuses a name that can be neither declared nor muted. Its error
// continues a sentence.
func CheckCategory(name string) error {
	if len(name) > maxCategoryBytes {
		return fmt.Errorf("must be at most %d bytes", maxCategoryBytes)
	}
	return identity.CheckName(name)
}

func (l *loader) decodeCategories(node *yaml.Node, key string) map[string]Category {
	categories := map[string]Category{}
	l.eachEntry(node, key, func(name, key string, value *yaml.Node) {
		var category Category
		// The name alone declares a category.
		if !isNull(dereference(value)) {
			l.decode(value, reflect.ValueOf(&category).Elem(), key)
		}
		categories[name] = category
	})
	return categories
}

func (l *loader) checkCategories(appKey string, app *App) {
	for _, name := range sortedKeys(app.Categories) {
		key, escalate := appKey+".categories."+name, app.Categories[name].Escalate
		if err := CheckCategory(name); err != nil {
			l.fail(key, "has a name that %v", err)
		} else if name == "*" {
			l.fail(key, "cannot be declared, since in preferences * stands for every category")
		}
		l.checkSteps(appKey, key+".escalate", app, escalate.Steps)
		if _, given := l.places[key+".escalate.after"]; !given && escalate.After == 0 && escalate.Unless == "" {
			continue
		}
		if escalate.After <= 0 {
			l.fail(key+".escalate.after", "must be a positive duration, as in 10m")
		}
		l.checkUnless(key+".escalate.unless", escalate.Unless)
		if app.Webhook.URL == "" {
			l.fail(key+".escalate", "needs %s", bothNames(appKey+".webhook.url"))
		}
	}
}
