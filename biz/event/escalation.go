package event

import (
	"cmp"
	"slices"
	"time"

	"github.com/belfry-gateway/belfry/biz/document"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/internal/errs"
)

const (
	escalationExample = `{"after": "10m", "unless": "read"}`
	stepExample       = `{"after": "1h", "via": "email"}`
)

func (e *Event) readEscalation(value document.Value, options *Options) error {
	if value[0] == '[' {
		return e.readOptional("escalate", value, options)
	}
	members, err := value.Members("escalate", escalationExample+", or a list of steps")
	if err != nil {
		return err
	}
	e.Escalation = &inbox.Escalation{Unless: inbox.ReceiptRead}
	for _, member := range members {
		field := "escalate." + member.Name
		switch {
		case member.Name == "after":
			if e.Escalation.After = readDuration(member.Value); e.Escalation.After <= 0 {
				err = errs.InvalidField.Field(field, `must be a positive duration, as in "90s", "10m" or "2h", not %s`, errs.Excerpt(string(member.Value)))
			}
		case member.Name == "unless":
			e.Escalation.Unless, err = readReceipt(field, member.Value)
		case (member.Name == "via" || member.Name == "digest") && !options.Lenient:
			err = errs.UnknownField.Field(field, `needs a list of steps, as in "escalate": [%s]`, stepExample)
		default:
			err = e.unknownWithin("escalate", member, options, "after, unless")
		}
		if err != nil {
			return err
		}
	}
	if e.Escalation.After == 0 {
		return errs.MissingField.Field("escalate.after", "is required, as in %s", escalationExample)
	}
	return nil
}

// readDuration is negative for what is no duration.
func readDuration(value document.Value) time.Duration {
	text, _ := value.Text("") // What is not text fails to parse.
	duration, err := config.ParseDuration(text)
	if err != nil {
		return -1
	}
	return duration
}

func readReceipt(field string, value document.Value) (inbox.Receipt, error) {
	receipt, err := value.Choice(field, string(inbox.ReceiptDelivered), string(inbox.ReceiptSeen), string(inbox.ReceiptRead))
	return inbox.Receipt(receipt), err
}

// readSteps returns an empty list as such, since that turns a category's steps off.
func (e *Event) readSteps(value document.Value, options *Options) ([]inbox.Step, error) {
	elements, count, err := value.ElementsUpTo("escalate", "["+stepExample+"]", inbox.MaxSteps)
	if err != nil {
		return nil, err
	}
	if count > inbox.MaxSteps {
		return nil, errs.InvalidField.Field("escalate", "must have at most %d steps", inbox.MaxSteps)
	}
	steps := make([]inbox.Step, len(elements))
	for i, element := range elements {
		if steps[i], err = e.readStep(document.Index("escalate", i), element, options); err != nil {
			return nil, err
		}
	}
	return steps, nil
}

func (e *Event) readStep(parent string, value document.Value, options *Options) (inbox.Step, error) {
	step, saysDigest := inbox.Step{After: -1, Unless: inbox.ReceiptRead, Via: inbox.ViaWebhook}, false
	members, err := value.Members(parent, stepExample)
	for i := 0; i < len(members) && err == nil; i++ {
		member := members[i]
		switch field := parent + "." + member.Name; member.Name {
		case "after":
			if step.After = readDuration(member.Value); step.After < 0 {
				err = errs.InvalidField.Field(field, `must be a duration, as in "0s", "10m" or "2h", not %s`, errs.Excerpt(string(member.Value)))
			}
		case "unless":
			step.Unless, err = readReceipt(field, member.Value)
		case "via":
			var via string
			via, err = member.Value.Choice(field, string(inbox.ViaWebhook), string(inbox.ViaPush), string(inbox.ViaEmail))
			step.Via = inbox.Via(via)
		case "digest":
			saysDigest = true
			step.Digest, err = member.Value.Bool(field)
		default:
			err = e.unknownWithin(parent, member, options, "after, unless, via, digest")
		}
	}
	switch {
	case err != nil:
	case step.After < 0:
		err = errs.MissingField.Field(parent+".after", "is required, as in %s", stepExample)
	case step.Digest && step.Via == inbox.ViaPush:
		err = errs.InvalidField.Field(parent+".digest", "is for email and webhook, not push")
	case !saysDigest:
		step.Digest = step.Via == inbox.ViaEmail
	}
	return step, err
}

func (e *Event) checkChannels(app *config.App) error {
	for i, step := range e.Steps {
		if !app.Has(step.Via) {
			return errs.InvalidField.Field(document.Index("escalate", i)+".via",
				"is %s, which the app %s has not configured; it needs the setting %s", step.Via, app.Name, config.ChannelKey(step.Via))
		}
	}
	return nil
}

// escalateAsUsual gives an event without an escalate that of its category. A
// reload can bring that before a restart brings its channels.
func (e *Event) escalateAsUsual(usual config.Escalation, app *config.App) {
	switch {
	case e.Escalation != nil || e.Steps != nil:
	case usual.After > 0 && app.Has(inbox.ViaWebhook):
		e.Escalation = &inbox.Escalation{After: usual.After, Unless: cmp.Or(inbox.Receipt(usual.Unless), inbox.ReceiptRead)}
	case len(usual.Steps) > 0:
		e.Steps = slices.DeleteFunc(slices.Clone(usual.Steps), func(step inbox.Step) bool { return !app.Has(step.Via) })
	}
}
