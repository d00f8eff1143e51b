package config

import (
	"cmp"
	"reflect"
	"slices"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/belfry-gateway/belfry/inbox"
)

const defaultDigestInterval = 15 * time.Minute

// channelKeys has the setting of an app that turns each channel on.
var channelKeys = map[inbox.Via]string{inbox.ViaWebhook: "webhook.url", inbox.ViaPush: "push.private_key", inbox.ViaEmail: "email.url"}

// ChannelKey returns the setting of an app that turns a channel on.
func ChannelKey(via inbox.Via) string { return channelKeys[via] }

// Has reports whether the app has configured a channel.
func (a *App) Has(via inbox.Via) bool {
	switch via {
	case inbox.ViaWebhook:
		return a.Webhook.URL != ""
	case inbox.ViaPush:
		return a.Push.PrivateKey != ""
	case inbox.ViaEmail:
		return a.Email.URL != ""
	}
	return false
}

// Channels names those that the app has configured.
func (a *App) Channels() (names []string) {
	for _, via := range []inbox.Via{inbox.ViaWebhook, inbox.ViaPush, inbox.ViaEmail} {
		if a.Has(via) {
			names = append(names, string(via))
		}
	}
	return names
}

// step is an inbox.Step as the file has it.
type step struct {
	After  time.Duration `yaml:"after"`
	Unless string        `yaml:"unless"`
	Via    string        `yaml:"via"`
	Digest bool          `yaml:"digest"`
}

func (l *loader) decodeSteps(node *yaml.Node, key string) (steps []inbox.Step) {
	for i, element := range node.Content {
		var given step
		key := item(key, i)
		l.locate(key, element)
		l.decode(element, reflect.ValueOf(&given).Elem(), key)
		if _, has := l.places[key+".after"]; !has {
			l.fail(key, "needs after, as in {after: 1h, via: email}")
		}
		via := cmp.Or(inbox.Via(given.Via), inbox.ViaWebhook)
		if _, has := l.places[key+".digest"]; !has {
			given.Digest = via == inbox.ViaEmail
		}
		steps = append(steps, inbox.Step{After: given.After, Unless: cmp.Or(inbox.Receipt(given.Unless), inbox.ReceiptRead), Via: via, Digest: given.Digest})
	}
	return steps
}

func (l *loader) checkSteps(appKey, key string, app *App, steps []inbox.Step) {
	if len(steps) > inbox.MaxSteps {
		l.fail(key, "must have at most %d steps", inbox.MaxSteps)
	}
	for i, step := range steps {
		key := item(key, i)
		l.checkUnless(key+".unless", string(step.Unless))
		switch needed := ChannelKey(step.Via); {
		case needed == "":
			l.fail(key+".via", "must be webhook, push or email, not %.40q", step.Via)
		case step.Digest && step.Via == inbox.ViaPush:
			l.fail(key+".digest", "is for email and webhook, not push")
		case !app.Has(step.Via) && (l.purpose == ToServe || step.Via == inbox.ViaWebhook):
			// `belfry dev` brings the other two channels itself, and its commands read the same file.
			l.fail(key, "needs %s", bothNames(appKey+"."+needed))
		}
	}
}

func (l *loader) checkUnless(key, unless string) {
	if !slices.Contains([]string{"", "delivered", "seen", "read"}, unless) {
		l.fail(key, "must be delivered, seen or read, not %.40q", unless)
	}
}

func (l *loader) checkReach(appKey string, app *App) {
	known := []inbox.StateEvent{inbox.StateRead, inbox.StateClicked, inbox.StateChosen, inbox.StateArchived}
	for i, name := range app.Webhook.Events {
		if !slices.Contains(known, inbox.StateEvent(name)) {
			l.fail(item(appKey+".webhook.events", i), "must be read, clicked, chosen or archived, not %.40q", name)
		}
	}
	if len(app.Webhook.Events) > 0 && app.Webhook.URL == "" {
		l.fail(appKey+".webhook.events", "needs %s", bothNames(appKey+".webhook.url"))
	}
}
