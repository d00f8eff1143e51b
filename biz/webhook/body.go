package webhook

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/belfry-gateway/belfry/conn/frame"
	"github.com/belfry-gateway/belfry/inbox"
)

// Body implements inbox.WebhookSender.
func (*Sender) Body(hook *inbox.Webhook) []byte { return encode(hook) }

// encode uses no marshaller, so that the item's data comes out byte for byte.
func encode(hook *inbox.Webhook) []byte {
	body := appendField(nil, `{"type":"notification.escalated","timestamp":`, hook.DueAt.UTC().Format(time.RFC3339Nano))
	body = appendField(body, `,"data":{"app":`, hook.Inbox.App)
	body = appendField(body, `,"tenant":`, hook.Inbox.Tenant)
	body = appendField(body, `,"user":`, hook.Inbox.User)
	body = frame.AppendItem(append(body, `,"item":`...), hook.Item)
	return append(body, "}}"...)
}

func appendField(body []byte, before, text string) []byte {
	body, _ = jsontext.AppendQuote(append(body, before...), text) // names are valid UTF-8
	return body
}
