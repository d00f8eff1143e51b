package push

import (
	"bytes"
	"crypto/ecdh"
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/pushkey"
	"github.com/belfry-gateway/belfry/internal/testkit/testenv"
	"github.com/belfry-gateway/belfry/internal/testkit/testpush"
)

// The values are those of RFC 8291, section 5.
func TestTheRFCsExample(t *testing.T) {
	decode := func(text string) []byte {
		decoded, err := pushkey.Decode(text)
		must(t, err)
		return decoded
	}
	own, err := ecdh.P256().NewPrivateKey(decode("yfWPiYE-n46HLnH0KqZOF1fJJU3MYrct3AELtAQ-oRw"))
	must(t, err)
	to := &inbox.Subscription{
		PublicKey: [65]byte(decode("BCVxsr7N_eNgVRqvHtD0zTZsEc6-VV-JvLexhqUzORcxaOzi6-AYWXvTBHm4bjyPjs7Vd8pZGH6SRpkNtoIAiw4")),
		Auth:      [16]byte(decode("BTBZMqHH6r4Tts7J_aSIgg")),
	}
	got, err := encryptWith([]byte("When I grow up, I want to be a watermelon"), to, own, decode("DGv6ra1nlYgDCS1FRnbzlw"))
	must(t, err)
	equal(t, "body", got, decode("DGv6ra1nlYgDCS1FRnbzlwAAEABBBP4z9KsN6nGRTbVYI_c7VJSPQTBtkgcy27ml"+
		"mlMoZIIgDll6e3vCYLocInmYWAmS6TlzAC8wEqKK6PBru3jl7A_yl95bQpu6cVPT"+
		"pK4Mqgkf1CXztLVBSt2Ks3oZwbuwXPXLWyouBWLVWGNWQexSgSxsj_Qulcy4a-fN"))
}

func TestHTTPECEDecryptsAndNodeVerifiesTheToken(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("testdata/ece")))
	run := func(input []byte, program string, args ...string) string {
		var stderr strings.Builder
		command := exec.CommandContext(t.Context(), testenv.Program(t, program), args...)
		command.Dir, command.Stdin, command.Stderr = dir, bytes.NewReader(input), &stderr
		output, err := command.Output()
		if err != nil {
			t.Fatalf("%s: %v\n%s", program, err, &stderr)
		}
		return string(output)
	}
	run(nil, "npm", "ci", "--prefer-offline", "--ignore-scripts", "--no-audit", "--no-fund")

	service := testpush.Start(t)
	sender, browser := newSender(t, service.URL), service.NewBrowser()
	var (
		pushes []map[string]any
		want   string
	)
	for _, body := range []string{"", "Grüße 🔔 \"\x00\n", strings.Repeat("a", 5000)} {
		item := newItem(inbox.Content{Title: "Hello", Body: body})
		push := pushOne(t, sender, browser, item)
		pushes = append(pushes, map[string]any{
			"Authorization": push.Header.Get("Authorization"), "Body": push.Body, "PrivateKey": browser.Key.Bytes(), "Auth": browser.Auth[:],
		})
		want += string(sender.compose(alice, item).text) + "\n"
	}
	equal(t, "size of the longest", len(browser.Pushes()[2].Body), maxBodyBytes)
	input, err := json.Marshal(pushes)
	must(t, err)
	equal(t, "texts", run(input, "node", "decrypt.mjs"), want)
}

func TestEachMessageHasItsOwnSaltAndKey(t *testing.T) {
	to := testpush.Start(t).NewBrowser().Subscription()
	first, err := encrypt(nil, &to)
	must(t, err)
	second, err := encrypt(nil, &to)
	must(t, err)
	if bytes.Equal(first[:saltBytes], second[:saltBytes]) || bytes.Equal(first[saltBytes:headerBytes], second[saltBytes:headerBytes]) {
		t.Errorf("the headers are %x and %x", first[:headerBytes], second[:headerBytes])
	}
}

func TestATokenIsReusedForItsOriginAndRenewed(t *testing.T) {
	sender := newSender(t)
	synctest.Test(t, func(t *testing.T) {
		token := func(origin string) string {
			header, err := sender.services.at(origin).authorization.get(&sender.vapid, origin)
			must(t, err)
			return header
		}
		first := token("https://a.test")
		time.Sleep(tokenUse - time.Second)
		equal(t, "reused", token("https://a.test") == first, true)
		equal(t, "used for another origin", token("https://b.test") == first, false)
		time.Sleep(time.Second)
		equal(t, "used for too long", token("https://a.test") == first, false)
	})
}
