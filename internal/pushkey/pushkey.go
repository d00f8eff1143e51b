// Package pushkey reads and writes the keys of Web Push, which travel as base64url.
package pushkey

import (
	"crypto/ecdh"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
)

const (
	privateBytes = 32
	publicBytes  = 65
)

var toURLAlphabet = strings.NewReplacer("+", "-", "/", "_")

// Decode takes base64 in either alphabet, padded or not.
func Decode(text string) ([]byte, error) {
	return base64.RawURLEncoding.DecodeString(toURLAlphabet.Replace(strings.TrimRight(text, "=")))
}

// Generate returns a new private key.
func Generate() (string, error) {
	key, err := ecdh.P256().GenerateKey(rand.Reader)
	if err != nil {
		return "", fmt.Errorf("make a push key: %w", err)
	}
	return base64.RawURLEncoding.EncodeToString(key.Bytes()), nil
}

// Parse reads a private key, and returns its public key too. The error continues
// a sentence that starts with the setting's name, and never quotes the text.
func Parse(text string) (private *ecdsa.PrivateKey, public string, err error) {
	scalar, err := Decode(text)
	switch {
	case strings.HasPrefix(text, "-----BEGIN"):
		return nil, "", errors.New("is a PEM key, and must be the key's 32 bytes in base64url")
	case err != nil:
		return nil, "", errors.New("must be base64url")
	case len(scalar) == publicBytes:
		return nil, "", errors.New("is a public key, and must be the private one")
	case len(scalar) != privateBytes:
		return nil, "", fmt.Errorf("must hold %d bytes, not %d", privateBytes, len(scalar))
	}
	if private, err = ecdsa.ParseRawPrivateKey(elliptic.P256(), scalar); err != nil {
		return nil, "", errors.New("is not a key of the curve P-256")
	}
	point, err := private.PublicKey.Bytes()
	return private, base64.RawURLEncoding.EncodeToString(point), err
}
