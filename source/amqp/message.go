package amqp

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/rabbitmq/amqp091-go"

	"github.com/belfry-gateway/belfry/source"
)

const maxPosition = 48

type message struct {
	entry source.Entry
	// bytes counts the headers too.
	bytes int
	// sent is the producer's timestamp, or else the time of delivery.
	sent time.Time
}

func newMessage(delivery *amqp091.Delivery, limits source.Limits) message {
	m := message{sent: time.Now(), entry: source.Entry{
		Position: position(delivery.MessageId),
		// Producers give one id to the copies of a message that they route differently.
		Scope:       delivery.RoutingKey,
		Receipt:     strconv.FormatUint(delivery.DeliveryTag, 10),
		Subject:     delivery.RoutingKey,
		Headers:     headers(delivery),
		Anonymous:   delivery.MessageId == "",
		Redelivered: delivery.Redelivered,
	}}
	m.entry.SetPayload(delivery.Body, limits)
	m.bytes = len(m.entry.Payload)
	for name, value := range m.entry.Headers {
		m.bytes += len(name) + len(value)
	}
	if delivery.Timestamp.Unix() > 0 && delivery.Timestamp.Before(m.sent) {
		m.sent = delivery.Timestamp
	}
	return m
}

// position is the message_id, or its hash if it does not fit. A delivery tag
// would not do: each channel counts from 1.
func position(id string) string {
	switch {
	case id == "":
		return rand.Text()
	case len(id) <= maxPosition && !strings.ContainsFunc(id, func(r rune) bool { return r <= ' ' || r > '~' }):
		return id
	}
	hash := sha256.Sum256([]byte(id))
	return hex.EncodeToString(hash[:maxPosition/2])
}

func headers(delivery *amqp091.Delivery) map[string]string {
	if len(delivery.Headers) == 0 && delivery.ContentType == "" {
		return nil
	}
	texts := make(map[string]string, len(delivery.Headers)+1)
	for name, value := range delivery.Headers {
		// A quorum queue counts deliveries in these, and a message must map to the same events each time.
		if name != "x-delivery-count" && name != "x-acquired-count" {
			texts[name] = text(value)
		}
	}
	if delivery.ContentType != "" {
		texts["content-type"] = delivery.ContentType
	}
	return texts
}

// text leaves a string as it is, and writes anything else as JSON.
func text(value any) string {
	value = plain(value)
	if s, ok := value.(string); ok {
		return s
	}
	encoded, err := json.Marshal(value)
	if err != nil {
		return fmt.Sprint(value) // JSON has no NaN.
	}
	return string(encoded)
}

// plain replaces the values that JSON would garble.
func plain(value any) any {
	switch v := value.(type) {
	case []byte:
		return string(v)
	case time.Time:
		return v.UTC().Format(time.RFC3339)
	case amqp091.Decimal:
		divisor := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(v.Scale)), nil)
		return json.Number(new(big.Rat).SetFrac(big.NewInt(int64(v.Value)), divisor).FloatString(int(v.Scale)))
	case amqp091.Table:
		for name, item := range v {
			v[name] = plain(item)
		}
	case []any:
		for i, item := range v {
			v[i] = plain(item)
		}
	}
	return value
}
