package event

import (
	"github.com/belfry-gateway/belfry/biz/document"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/internal/errs"
)

const escalationExample = `{"after": "10m", "unless": "read"}`

func (e *Event) readEscalation(value document.Value, options *Options) error {
	members, err := value.Members("escalate", escalationExample)
	if err != nil {
		return err
	}
	e.Escalation = &inbox.Escalation{Unless: inbox.ReceiptRead}
	for _, member := range members {
		field := "escalate." + member.Name
		switch member.Name {
		case "after":
			text, _ := member.Value.Text(field) // what is not text fails to parse below
			if e.Escalation.After, err = config.ParseDuration(text); err != nil || e.Escalation.After <= 0 {
				err = errs.InvalidField.Field(field, `must be a positive duration, as in "90s", "10m" or "2h", not %s`, errs.Excerpt(string(member.Value)))
			}
		case "unless":
			var unless string
			unless, err = member.Value.Choice(field, string(inbox.ReceiptDelivered), string(inbox.ReceiptSeen), string(inbox.ReceiptRead))
			e.Escalation.Unless = inbox.Receipt(unless)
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
