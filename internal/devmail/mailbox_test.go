package devmail

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/belfry-gateway/belfry/biz/email"
	"github.com/belfry-gateway/belfry/internal/mailtemplate"
)

func keep(t *testing.T, m *Mailbox, parts mailtemplate.Parts) {
	t.Helper()
	if result := m.Send(t.Context(), &email.Letter{Parts: parts}); result.Err != nil {
		t.Fatal(result.Err)
	}
}

func TestTheOldestMessagesGo(t *testing.T) {
	var m Mailbox
	for range maxMessages + 5 {
		keep(t, &m, mailtemplate.Parts{})
	}
	if kept := m.list(); len(kept) != maxMessages || kept[0].Number != maxMessages+5 {
		t.Fatalf("%d are kept, the first being %d", len(kept), kept[0].Number)
	}
	held := m.bytes
	m.bytes = maxBytes // as if they were large
	keep(t, &m, mailtemplate.Parts{Text: strings.Repeat("a", held/4)})
	if kept := len(m.list()); kept > maxMessages*3/4 || m.bytes > maxBytes {
		t.Errorf("%d are kept, in %d bytes", kept, m.bytes)
	}
}

func TestMailIsShownToLocalhostInASandbox(t *testing.T) {
	var m Mailbox
	keep(t, &m, mailtemplate.Parts{Subject: "<b>", HTML: "<script>1</script>", Text: "<i>"})
	for _, test := range []struct {
		url    string
		status int
		want   []string
	}{
		{"http://localhost:1/dev/mail/", http.StatusOK, []string{"&lt;b&gt;", `sandbox="allow-popups allow-popups-to-escape-sandbox" src="messages/1/html"`}},
		{"http://[::1]:1/dev/mail/messages/1/html", http.StatusOK, []string{"<script>1", "Content-Security-Policy: sandbox allow-popups"}},
		{"http://127.0.0.1/dev/mail/messages/1/text", http.StatusOK, []string{"<i>", "text/plain", "nosniff"}},
		{"http://localhost/dev/mail/messages/1/source", http.StatusOK, []string{"Subject: <b>"}},
		{"http://localhost/dev/mail/messages/2/html", http.StatusNotFound, nil},
		{"http://rebound.example/dev/mail/messages", http.StatusForbidden, nil},
	} {
		reply := httptest.NewRecorder()
		m.Handler().ServeHTTP(reply, httptest.NewRequest(http.MethodGet, test.url, nil))
		if err := reply.Header().Write(reply.Body); err != nil || reply.Code != test.status {
			t.Errorf("%s gave %d, %v", test.url, reply.Code, err)
		}
		for _, want := range test.want {
			if !strings.Contains(reply.Body.String(), want) {
				t.Errorf("%s lacks %q:\n%s", test.url, want, reply.Body)
			}
		}
	}
}
