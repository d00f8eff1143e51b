// Package link signs the links to Belfry that leave it in e-mails and pushes.
// Whoever holds one may do one thing to one inbox, without logging in.
package link

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"strings"
	"sync/atomic"

	"github.com/belfry-gateway/belfry/internal/identity"
)

// Purpose is what a link lets its holder do, such as "unsubscribe".
type Purpose string

// ErrInvalid means that a token was changed, or was made for another purpose or by another installation.
var ErrInvalid = errors.New("the link is not valid")

// A token is base64url of: format, app, tenant and user with a NUL after each, data, and signature.
// Mail keeps tokens for years, so a new layout needs a new format number.
const (
	format         = 1
	signatureBytes = 16
)

var encoding = base64.RawURLEncoding.Strict()

// Signer makes and checks tokens. They do not expire, and their content is not secret.
type Signer struct {
	publicURL atomic.Pointer[string]
	key       []byte
}

// NewSigner takes the setting public_url, and the key that all replicas share.
func NewSigner(publicURL string, key []byte) *Signer {
	s := &Signer{key: key}
	s.SetPublicURL(publicURL)
	return s
}

// SetPublicURL is for a gateway that knows its address only once it listens.
func (s *Signer) SetPublicURL(url string) { s.publicURL.Store(new(strings.TrimRight(url, "/"))) }

// PublicURL has no slash at its end.
func (s *Signer) PublicURL() string { return *s.publicURL.Load() }

// URL returns the public URL of a path with a token in its query, or "" if there is no public URL.
func (s *Signer) URL(path string, purpose Purpose, id identity.Inbox, data []byte) string {
	if s.PublicURL() == "" {
		return ""
	}
	return s.PublicURL() + path + "?token=" + s.Token(purpose, id, data)
}

// Token returns the same URL-safe text for the same arguments.
func (s *Signer) Token(purpose Purpose, id identity.Inbox, data []byte) string {
	content := []byte{format}
	for _, name := range []string{id.App, id.Tenant, id.User} {
		content = append(append(content, name...), 0)
	}
	content = append(content, data...)
	return encoding.EncodeToString(append(content, s.sign(purpose, content)...))
}

// Verify returns what Token was given, or ErrInvalid. The inbox may have been erased since.
func (s *Signer) Verify(purpose Purpose, token string) (id identity.Inbox, data []byte, err error) {
	raw, err := encoding.DecodeString(token)
	if err != nil || len(raw) <= signatureBytes || raw[0] != format {
		return id, nil, ErrInvalid
	}
	content, signature := raw[:len(raw)-signatureBytes], raw[len(raw)-signatureBytes:]
	parts := bytes.SplitN(content[1:], []byte{0}, 4)
	if !hmac.Equal(signature, s.sign(purpose, content)) || len(parts) != 4 {
		return id, nil, ErrInvalid
	}
	return identity.Inbox{App: string(parts[0]), Tenant: string(parts[1]), User: string(parts[2])}, parts[3], nil
}

func (s *Signer) sign(purpose Purpose, content []byte) []byte {
	mac := hmac.New(sha256.New, s.key)
	mac.Write(append([]byte(purpose), 0))
	mac.Write(content)
	return mac.Sum(nil)[:signatureBytes]
}
