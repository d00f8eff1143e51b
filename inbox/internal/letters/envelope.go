package letters

import (
	"encoding/json"
	"fmt"

	"github.com/belfry-gateway/belfry/inbox"
)

// storedEnvelope has bytes where a broker allows any, which JSON's strings would spoil.
type storedEnvelope struct {
	Key       []byte            `json:"key,omitzero"`
	Subject   string            `json:"subject,omitzero"`
	Headers   map[string][]byte `json:"headers,omitempty"`
	Tombstone bool              `json:"tombstone,omitzero"`
}

func encodeEnvelope(envelope inbox.Envelope) []byte {
	stored := storedEnvelope{Subject: envelope.Subject, Headers: map[string][]byte{}, Tombstone: envelope.Tombstone}
	if envelope.Key != "" {
		stored.Key = []byte(envelope.Key)
	}
	for name, value := range envelope.Headers {
		stored.Headers[name] = []byte(value)
	}
	encoded, _ := json.Marshal(stored) // These types cannot fail.
	return encoded
}

// decodeEnvelope takes no bytes for a letter from before there were envelopes.
func decodeEnvelope(encoded []byte) (envelope inbox.Envelope, err error) {
	if len(encoded) == 0 {
		return envelope, nil
	}
	var stored storedEnvelope
	if err := json.Unmarshal(encoded, &stored); err != nil {
		return envelope, fmt.Errorf("read a dead letter's envelope: %w", err)
	}
	envelope = inbox.Envelope{Key: string(stored.Key), Subject: stored.Subject, Tombstone: stored.Tombstone}
	if len(stored.Headers) > 0 {
		envelope.Headers = map[string]string{}
	}
	for name, value := range stored.Headers {
		envelope.Headers[name] = string(value)
	}
	return envelope, nil
}
