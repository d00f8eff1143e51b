package webhook

import (
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/belfry-gateway/belfry/conn/frame"
	"github.com/belfry-gateway/belfry/inbox"
)

// Body implements inbox.WebhookSender.
func (*Sender) Body(hook *inbox.Webhook) []byte { return encode(messageOf(hook)) }

func messageOf(hook *inbox.Webhook) *inbox.Message {
	return &inbox.Message{
		ID: hook.ID, Inbox: hook.Inbox, Items: []*inbox.Item{hook.Item}, Total: 1,
		Traceparent: hook.Traceparent, Tracestate: hook.Tracestate, DueAt: hook.DueAt,
	}
}

// encode uses no marshaller, so that an item's data comes out byte for byte.
func encode(message *inbox.Message) []byte {
	name, appendRest := "escalated", appendItem
	if message.State != nil {
		name, appendRest = string(message.State.Event), appendState
	} else if message.Digest {
		name, appendRest = "digest", appendDigest
	}
	body := appendField(nil, `{"type":`, "notification."+name)
	body = appendField(body, `,"timestamp":`, message.DueAt.UTC().Format(time.RFC3339Nano))
	body = appendField(body, `,"data":{"app":`, message.Inbox.App)
	body = appendField(body, `,"tenant":`, message.Inbox.Tenant)
	body = appendField(body, `,"user":`, message.Inbox.User)
	return append(appendRest(body, message), "}}"...)
}

func appendItem(body []byte, message *inbox.Message) []byte {
	return frame.AppendItem(append(body, `,"item":`...), message.Items[0])
}

func appendDigest(body []byte, message *inbox.Message) []byte {
	body = append(body, `,"items":[`...)
	for i, item := range message.Items {
		if i > 0 {
			body = append(body, ',')
		}
		body = frame.AppendItem(body, item)
	}
	return strconv.AppendInt(append(body, `],"total":`...), int64(message.Total), 10)
}

func appendState(body []byte, message *inbox.Message) []byte {
	state := message.State
	body = strconv.AppendInt(append(body, `,"version":`...), state.Version, 10)
	before := `,"event_ids":[`
	for _, id := range state.EventIDs {
		body, before = appendField(body, before, id), ","
	}
	if body = append(body, ']'); state.Action != "" {
		body = appendField(body, `,"action":`, state.Action)
	}
	return body
}

func appendField(body []byte, before, text string) []byte {
	body, _ = jsontext.AppendQuote(append(body, before...), text) // names are valid UTF-8
	return body
}
