package ws

import (
	"bytes"
	"errors"
	"net/http"
	"strings"
	"testing"

	gobwas "github.com/gobwas/ws"

	"github.com/belfry-gateway/belfry/internal/errs"
)

func TestFramesMatchTheLibrarys(t *testing.T) {
	check := func(got []byte, want gobwas.Frame) {
		t.Helper()
		if !bytes.Equal(got, gobwas.MustCompileFrame(want)) {
			t.Errorf("%+v: got a frame that starts % x", want.Header, got[:min(len(got), 12)])
		}
	}
	for _, size := range []int{0, 125, 126, 65535, 65536} {
		check(AppendText(nil, make([]byte, size)), gobwas.NewTextFrame(make([]byte, size)))
	}
	check(AppendPing(nil), gobwas.NewPingFrame(nil))
	check(AppendPong(nil, []byte("p")), gobwas.NewPongFrame([]byte("p")))
	check(AppendClose(nil, 0, ""), gobwas.NewCloseFrame(nil))
	check(AppendClose(nil, 4401, "why"), gobwas.NewCloseFrame(gobwas.NewCloseFrameBody(4401, "why")))
}

func handshakeWith(name, value string) (Handshake, error) {
	header := http.Header{}
	header.Set("Upgrade", "WebSocket")
	header.Set("Connection", "keep-alive, Upgrade")
	header.Set("Sec-WebSocket-Version", "13")
	header.Set("Sec-WebSocket-Key", "dGhlIHNhbXBsZSBub25jZQ==")
	header.Set(name, value)
	return ParseHandshake(header.Get)
}

func TestHandshakeSelectsOnlyItsOwnSubprotocol(t *testing.T) {
	for offer, selected := range map[string]bool{
		"":                        false,
		"chat":                    false,
		"belfry.v1":               true,
		"belfry.v1, bearer.a.b.c": true,
		"bearer.a.b.c,belfry.v1":  true,
		"bearer.a.b.c":            false,
	} {
		handshake, err := handshakeWith("Sec-WebSocket-Protocol", offer)
		head := string(handshake.AppendHead(nil))
		if err != nil || strings.Contains(head, "bearer") ||
			strings.Contains(head, "Sec-WebSocket-Protocol: belfry.v1\r\n") != selected ||
			!strings.Contains(head, "Sec-WebSocket-Accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\n") {
			t.Errorf("offering %q: error %v, head %q", offer, err, head)
		}
	}
}

func TestBadHandshakeNamesTheHeader(t *testing.T) {
	for name, value := range map[string]string{"Upgrade": "", "Connection": "close", "Sec-WebSocket-Version": "8", "Sec-WebSocket-Key": "c2hvcnQ="} {
		if _, err := handshakeWith(name, value); !errors.Is(err, errs.MalformedRequest) || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: %q gave %v", name, value, err)
		}
	}
}
