package email

import (
	"mime"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/mailaddr"
	"github.com/belfry-gateway/belfry/internal/testkit/testenv"
)

// textStaysText has another language's parser read what arrives.
func textStaysText(t *testing.T, smtp *testenv.SMTP) {
	s := newSender(t, smtp)
	for title, subject := range map[string]string{
		"Hi\r\nBcc: eve@example.com\r\n\r\n<b>x</b>": "Hi Bcc: eve@example.com <b>x</b>",
		"=?utf-8?q?a=0D=0Ab?=":                       "=?utf-8?q?a=0D=0Ab?=",
		"Grüße\x00 " + strings.Repeat("🔔日本", 30):     "Grüße " + strings.Repeat("🔔日本", 30),
		strings.Repeat("x", 5000):                    strings.Repeat("x", 199) + "…",
		strings.Repeat("y", 100):                     strings.Repeat("y", 100),
	} {
		message := messageTo("zoë@bücher.example", inbox.Content{
			Title: title, Body: "<script>1</script>\r\n.\r\nQUIT\x00 {{.Email}}", URL: `/a"onclick="x`,
			Display: []byte(`{"actor":{"name":"<img>"},"actions":[{"label":"<i>","url":"/b"},{"label":"Run","url":"javascript:1"}]}`),
		})
		message.Contact.Profile.Name = "Zoë \"Z\" <e@x.y>,\r\nCc: e@x.y"
		must(t, s.Deliver(t.Context(), message).Err)
		mail := smtp.Mail(t, "")
		got := mail[len(mail)-1]
		if got.Headers["subject"] != subject || got.Headers["bcc"]+got.Headers["cc"] != "" || !slices.Equal(got.To, []string{"zoë@xn--bcher-kva.example"}) {
			t.Errorf("%q gave %q, to %q", title, got.Headers, got.To)
		}
		wantIn(t, got.Headers["to"], `"Zoë \"Z\" <e@x.y>, Cc: e@x.y" <`)
		wantIn(t, got.Raw, "Message-ID: <msg_1@shop.example>", "multipart/alternative", "List-Unsubscribe-Post: List-Unsubscribe=One-Click\r\n",
			"List-Unsubscribe: <https://belfry.example/v1/email/unsubscribe?token=")
		wantIn(t, got.Text, "<script>1</script>\n  .\n  QUIT {{.Email}}", "<i>: https://shop.example/b")
		wantIn(t, got.HTML, "&lt;script&gt;1&lt;/script&gt;<br>.<br>QUIT {{.Email}}", `href="https://shop.example/a%22onclick=%22x"`, "&lt;i&gt;")
		wantNotIn(t, got.HTML, "<script", "<b>", "<i>", "<img", "javascript", "Run", "ZgotmplZ")
	}
}

func FuzzEncodeSubject(f *testing.F) {
	for _, seed := range []string{"plain", "=?utf-8?q?a?=", strings.Repeat("a🔔", 20)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, title string) {
		subject := mailaddr.OneLine(title)
		encoded := encodeSubject(subject)
		decoded, err := new(mime.WordDecoder).DecodeHeader(encoded)
		if utf8.ValidString(subject) && (err != nil || decoded != subject || !isASCII(encoded)) {
			t.Errorf("%q gave %q, and that %q, %v", subject, encoded, decoded, err)
		}
	})
}

func TestOnlyWebLinksAreKeptAndRelativeOnesStartAtTheSite(t *testing.T) {
	for reference, want := range map[string]string{
		"/tasks/12?a=b c#d":     "https://shop.example/tasks/12?a=b%20c#d",
		" tasks/12 ":            "https://shop.example/app/tasks/12",
		"/sale/50%/a%20b":       "https://shop.example/sale/50%25/a%20b",
		"//cdn.example/a":       "https://cdn.example/a",
		"HTTP://other.example/": "http://other.example/",
		"":                      "",
		" JavaScript:alert(1)":  "",
		"java\tscript:alert(1)": "",
		"data:text/html,x":      "",
		"file:///a":             "",
		"https:a":               "",
	} {
		if got := safeURL("https://shop.example/app", reference); got != want {
			t.Errorf("%q gave %q, want %q", reference, got, want)
		}
	}
	if got := safeURL("", "/a") + safeURL("", "https://b.example"); got != "https://b.example" {
		t.Errorf("without a site: %q", got)
	}
}

func TestAFullDigestIsSmallEnoughNotToBeClipped(t *testing.T) {
	message := messageTo("ana@example.com", slices.Repeat([]inbox.Content{{
		Title: "Bo commented on Launch plan", Body: strings.Repeat("word ", 5000), URL: "/tasks/12#comment-88", Category: "comments",
	}}, inbox.DigestItems)...)
	message.Total, message.TimeZone = 120, "Europe/Berlin"
	letter, err := newChannel(t, newApp(), nil).write(message)
	must(t, err)
	wantIn(t, letter.Subject, "120 new notifications: Bo commented")
	wantIn(t, letter.Text, "120 new notifications", "And 70 more.\n\nOpen Shop: https://shop.example/app", "Unsubscribe: "+letter.UnsubscribeURL)
	wantIn(t, letter.HTML, "And 70 more", "Comments", "1 Jul, 14:00 CEST", letter.UnsubscribeURL)
	// Gmail is known to hide what is past about 100 KB.
	if len(letter.HTML) > 80_000 {
		t.Errorf("the HTML has %d bytes", len(letter.HTML))
	}
}

func TestAnAppsTemplatesReplaceTheDefaultOnes(t *testing.T) {
	app := newApp()
	app.Email.Templates = t.TempDir()
	for name, source := range map[string]string{
		"subject.txt": "\uFEFFHallo\r\n{{.User}}\r\n",
		"body.html":   "{{range .Items}}<h1>{{.Title}}</h1>{{.Data.order.id}}\n{{with .Data.lines}}{{index . 1}}{{end}}{{end}}",
	} {
		must(t, os.WriteFile(filepath.Join(app.Email.Templates, name), []byte(source), 0o600))
	}
	channel := newChannel(t, app, nil)
	letter, err := channel.write(messageTo("ana@example.com", inbox.Content{Title: "<b>", Data: []byte(`{"order":{"id":12345678901234567890}}`)}))
	must(t, err)
	if letter.Subject != "Hallo ana" || letter.HTML != "<h1>&lt;b&gt;</h1>12345678901234567890\n" || !strings.Contains(letter.Text, "* <b>") {
		t.Errorf("%+v", letter)
	}
	result := channel.Deliver(t.Context(), messageTo("ana@example.com", inbox.Content{Data: []byte(`{"lines":[1]}`)}))
	if !result.Permanent || !strings.Contains(result.Err.Error(), "body.html:2") {
		t.Errorf("a template that fails on one message gave %+v", result)
	}
}
