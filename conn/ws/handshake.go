// Package ws frames a stream as a WebSocket (RFC 6455). It does no I/O.
package ws

import (
	"crypto/sha1" // RFC 6455 prescribes it, and nothing secret depends on it.
	"encoding/base64"
	"strings"

	"github.com/belfry-gateway/belfry/internal/errs"
)

// Subprotocol is the one that the server selects, if the client offers it.
const Subprotocol = "belfry.v1"

const (
	acceptSuffix = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
	keyBytes     = 16
)

// Handshake is a valid request to upgrade.
type Handshake struct {
	accept      [sha1.Size]byte
	subprotocol bool
}

// ParseHandshake checks a request's headers. header returns the values of one,
// joined by commas. An error is an errs.MalformedRequest.
func ParseHandshake(header func(name string) string) (Handshake, error) {
	if !hasToken(header("Upgrade"), "websocket") || !hasToken(header("Connection"), "upgrade") {
		return Handshake{}, errs.MalformedRequest.New(
			"this route needs the headers Upgrade: websocket and Connection: Upgrade; a proxy must pass them on")
	}
	if strings.TrimSpace(header("Sec-WebSocket-Version")) != "13" {
		return Handshake{}, errs.MalformedRequest.New("the header Sec-WebSocket-Version must be 13")
	}
	key := strings.TrimSpace(header("Sec-WebSocket-Key"))
	if nonce, err := base64.StdEncoding.DecodeString(key); err != nil || len(nonce) != keyBytes {
		return Handshake{}, errs.MalformedRequest.New("the header Sec-WebSocket-Key must be %d bytes in base64", keyBytes)
	}
	handshake := Handshake{accept: sha1.Sum([]byte(key + acceptSuffix))}
	for offer := range strings.SplitSeq(header("Sec-WebSocket-Protocol"), ",") {
		handshake.subprotocol = handshake.subprotocol || strings.TrimSpace(offer) == Subprotocol
	}
	return handshake, nil
}

func hasToken(list, want string) bool {
	for token := range strings.SplitSeq(list, ",") {
		if strings.EqualFold(strings.TrimSpace(token), want) {
			return true
		}
	}
	return false
}

// AppendHead appends the reply's status line and headers, without the blank line.
func (h *Handshake) AppendHead(dst []byte) []byte {
	dst = append(dst, "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: "...)
	dst = append(base64.StdEncoding.AppendEncode(dst, h.accept[:]), "\r\n"...)
	if h.subprotocol {
		dst = append(dst, "Sec-WebSocket-Protocol: "+Subprotocol+"\r\n"...)
	}
	return dst
}
