package devmail

import (
	"embed"
	"encoding/json"
	"html/template"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/belfry-gateway/belfry/internal/config"
)

// Path is where the mailbox's page is.
const Path = "/dev/mail/"

const (
	pagePolicy = "default-src 'self'; frame-ancestors 'self'"
	// A message gets no script and no origin, also if it is opened outside its frame.
	messagePolicy = "sandbox allow-popups allow-popups-to-escape-sandbox; default-src 'none'; style-src 'unsafe-inline'; " +
		"img-src * data:; frame-ancestors 'self'"
)

//go:embed page.html static
var files embed.FS

var page = template.Must(template.ParseFS(files, "page.html"))

// Handler serves Path and what is below it, to this machine alone.
func (m *Mailbox) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+Path+"{$}", m.showPage)
	mux.HandleFunc("GET "+Path+"messages", m.listMessages)
	mux.HandleFunc("GET "+Path+"messages/{number}/{part}", m.showPart)
	mux.Handle("GET "+Path+"static/", http.StripPrefix(Path, http.FileServerFS(files)))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Another site may have a name that resolves to loopback.
		if !config.IsLoopback((&url.URL{Host: r.Host}).Hostname()) {
			http.Error(w, "the mailbox answers only to localhost", http.StatusForbidden)
			return
		}
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Content-Security-Policy", pagePolicy)
		mux.ServeHTTP(w, r)
	})
}

func find(messages []*message, number string) int {
	return slices.IndexFunc(messages, func(each *message) bool { return strconv.Itoa(each.Number) == number })
}

// The writes below fail only if the browser has left.

func (m *Mailbox) showPage(w http.ResponseWriter, r *http.Request) {
	view := struct {
		Messages []*message
		Open     *message
		Part     string
	}{Messages: m.list(), Part: "html"}
	if len(view.Messages) > 0 {
		view.Open = view.Messages[max(0, find(view.Messages, r.FormValue("message")))]
	}
	if part := r.FormValue("part"); part == "text" || part == "source" {
		view.Part = part
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_ = page.Execute(w, view)
}

func (m *Mailbox) listMessages(w http.ResponseWriter, _ *http.Request) {
	type summary struct {
		ID      int       `json:"id"`
		To      string    `json:"to"`
		Subject string    `json:"subject"`
		At      time.Time `json:"at"`
	}
	summaries := []summary{}
	for _, each := range m.list() {
		summaries = append(summaries, summary{each.Number, each.To.Email, each.Subject, each.At})
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(map[string]any{"messages": summaries})
}

func (m *Mailbox) showPart(w http.ResponseWriter, r *http.Request) {
	messages := m.list()
	at := find(messages, r.PathValue("number"))
	if at < 0 {
		http.NotFound(w, r)
		return
	}
	kind, content := "text/plain", ""
	switch r.PathValue("part") {
	case "html":
		// Links open a new tab, as in a mail program.
		kind, content = "text/html", strings.TrimSpace(messages[at].HTML)+`<base target="_blank">`
	case "text":
		content = messages[at].Text
	case "source":
		content = messages[at].Source
	default:
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", kind+"; charset=utf-8")
	w.Header().Set("Content-Security-Policy", messagePolicy)
	_, _ = io.WriteString(w, content)
}
