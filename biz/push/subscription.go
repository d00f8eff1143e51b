package push

import (
	"crypto/ecdh"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/belfry-gateway/belfry/biz/document"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/errs"
	"github.com/belfry-gateway/belfry/internal/origin"
	"github.com/belfry-gateway/belfry/internal/pushkey"
)

const (
	maxEndpointBytes = 4096
	keysExample      = `{"p256dh": "...", "auth": "..."}`
)

var defaultPorts = map[string]string{"http": ":80", "https": ":443"}

// ParseEndpoint reads a body that names a subscription, alone or with the rest of it.
func ParseEndpoint(body []byte) (string, error) {
	endpoint, _, err := splitSubscription(body)
	return endpoint, err
}

func splitSubscription(body []byte) (endpoint string, keys document.Value, err error) {
	fields, err := document.Fields(body, "endpoint", "expirationtime", "keys")
	if err != nil {
		return "", nil, err
	}
	if fields["endpoint"] == nil {
		return "", nil, errs.MissingField.Field("endpoint", "is required: send what the browser's PushSubscription.toJSON() returns")
	}
	endpoint, err = fields["endpoint"].Text("endpoint")
	return endpoint, fields["keys"], err
}

// ParseSubscription reads a browser's PushSubscription.toJSON(), and refuses
// one that no message could be sent to.
func (s *Sender) ParseSubscription(body []byte) (subscription inbox.Subscription, err error) {
	var keys document.Value
	if subscription.Endpoint, keys, err = splitSubscription(body); err != nil {
		return subscription, err
	}
	if _, err := s.target(subscription.Endpoint); err != nil {
		return subscription, errs.InvalidField.Field("endpoint", "%v", err)
	}
	if keys == nil {
		return subscription, errs.MissingField.Field("keys", "is required, as in %s", keysExample)
	}
	members, err := keys.Members("keys", keysExample)
	if err != nil {
		return subscription, err
	}
	if err := readKey(members, "p256dh", subscription.PublicKey[:]); err != nil {
		return subscription, err
	}
	if _, err := ecdh.P256().NewPublicKey(subscription.PublicKey[:]); err != nil {
		return subscription, errs.InvalidField.Field("keys.p256dh", "must be an uncompressed point of the curve P-256")
	}
	err = readKey(members, "auth", subscription.Auth[:])
	return subscription, err
}

// readKey ignores other members, since a browser may add keys for other encryptions.
func readKey(members []document.Member, name string, into []byte) error {
	field := "keys." + name
	at := slices.IndexFunc(members, func(member document.Member) bool { return member.Name == name })
	if at < 0 {
		return errs.MissingField.Field(field, "is required")
	}
	text, err := members[at].Value.Text(field)
	if err != nil {
		return err
	}
	key, err := pushkey.Decode(text)
	if err != nil {
		return errs.InvalidField.Field(field, "must be base64url")
	}
	if len(key) != len(into) {
		return errs.InvalidField.Field(field, "must hold %d bytes, not %d", len(into), len(key))
	}
	copy(into, key)
	return nil
}

// target returns the URL to call for an endpoint, with the very host that was
// found allowed. The error continues a sentence, and quotes only the origin.
func (s *Sender) target(endpoint string) (*url.URL, error) {
	if len(endpoint) > maxEndpointBytes {
		return nil, fmt.Errorf("must be at most %d bytes, not %d", maxEndpointBytes, len(endpoint))
	}
	target, err := url.Parse(endpoint)
	if err != nil || target.Host == "" || target.User != nil || strings.ContainsFunc(endpoint, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, errors.New("must be a push service's URL: absolute, in ASCII, and without a user name")
	}
	target.Host = strings.TrimSuffix(strings.ToLower(target.Host), defaultPorts[target.Scheme])
	given := originOf(target)
	if !slices.ContainsFunc(s.allowed, func(allowed origin.Pattern) bool { return allowed.Matches(given) }) {
		return nil, fmt.Errorf("has the origin %q, which is not among the app's push.allowed_origins", errs.Excerpt(given))
	}
	return target, nil
}

func originOf(target *url.URL) string { return target.Scheme + "://" + target.Host }
