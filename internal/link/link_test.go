package link_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/belfry-gateway/belfry/internal/identity"
	"github.com/belfry-gateway/belfry/internal/link"
)

var (
	signer = link.NewSigner("https://example.com/belfry/", []byte("key"))
	zoe    = identity.Inbox{App: "shop", Tenant: "a:b", User: "zoë/1"}
)

func TestALinkGivesBackWhatItWasMadeOf(t *testing.T) {
	for _, data := range [][]byte{nil, []byte("a\x00b\x00")} {
		token, found := strings.CutPrefix(signer.URL("/v1/x", "click", zoe, data), "https://example.com/belfry/v1/x?token=")
		id, got, err := signer.Verify("click", token)
		if !found || err != nil || id != zoe || !bytes.Equal(got, data) {
			t.Errorf("%s gave %v, %q, %v", token, id, got, err)
		}
	}
	if url := link.NewSigner("", []byte("key")).URL("/v1/x", "click", zoe, nil); url != "" {
		t.Errorf("without a public URL, the link is %q", url)
	}
}

func TestAChangedTokenIsRefused(t *testing.T) {
	token := signer.Token("click", zoe, []byte("7"))
	changed := []string{token + "A", signer.Token("unsubscribe", zoe, []byte("7")), link.NewSigner("", []byte("other")).Token("click", zoe, []byte("7"))}
	for i := range token {
		changed = append(changed, token[:i])
		for _, letter := range "AB_" {
			if rune(token[i]) != letter {
				changed = append(changed, token[:i]+string(letter)+token[i+1:])
			}
		}
	}
	for _, text := range changed {
		if _, _, err := signer.Verify("click", text); !errors.Is(err, link.ErrInvalid) {
			t.Errorf("%q gave %v", text, err)
		}
	}
}

func FuzzVerify(f *testing.F) {
	f.Add(signer.Token("click", zoe, []byte("7")))
	f.Fuzz(func(t *testing.T, token string) {
		if id, data, err := signer.Verify("click", token); err == nil && (id != zoe || string(data) != "7") {
			t.Errorf("%q passed as %v, %q", token, id, data)
		}
	})
}
