package translate

import (
	"slices"
	"strings"

	"github.com/belfry-gateway/belfry/biz/event"
	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/internal/errs"
)

// The prefixes of a CloudEvent's headers: HTTP's and NATS's, Kafka's, and AMQP's two.
const escapedPrefix = "ce-"

var attributePrefixes = []string{escapedPrefix, "ce_", "cloudevents:", "cloudevents_"}

// contentOf returns a message's payload or, in binary mode, its CloudEvent as JSON.
func contentOf(message *Message, limits *config.Limits) ([]byte, error) {
	if message.Err != nil {
		return nil, message.Err
	}
	if binary, ok := binaryOf(message); ok {
		return binary.Structured(limits)
	}
	if len(message.Payload) > 0 && message.Payload[0] == 0 {
		return nil, errs.MalformedJSON.New("the message starts with a zero byte, as a schema registry's Avro and Protobuf do; it must be plain JSON")
	}
	return message.Payload, nil
}

// binaryOf also takes a subject without its specversion, which is then refused:
// reading the payload as the event could notify someone else.
func binaryOf(message *Message) (binary event.Binary, ok bool) {
	for name, value := range message.Headers {
		for _, prefix := range attributePrefixes {
			if !hasPrefix(name, prefix) {
				continue
			}
			if prefix == escapedPrefix {
				value = event.UnescapeAttribute(value)
			}
			attribute := event.Attribute{Name: strings.ToLower(name[len(prefix):]), Value: value}
			binary.Attributes = append(binary.Attributes, attribute)
			ok = ok || attribute.Name == "specversion" || attribute.Name == "subject"
		}
	}
	if !ok {
		return binary, false
	}
	slices.SortFunc(binary.Attributes, func(a, b event.Attribute) int { return strings.Compare(a.Name, b.Name) })
	binary.ContentType, binary.Data = header(message.Headers, "content-type"), message.Payload
	return binary, !hasPrefix(binary.ContentType, "application/cloudevents")
}

func hasPrefix(text, prefix string) bool {
	return len(text) >= len(prefix) && strings.EqualFold(text[:len(prefix)], prefix)
}

// header ignores case, which producers choose.
func header(headers map[string]string, name string) string {
	for spelled, value := range headers {
		if strings.EqualFold(spelled, name) {
			return value
		}
	}
	return ""
}
