// Package devpage serves the playground of `belfry dev`. It gives out tokens and
// the API key, so it answers only on loopback and must never be part of `belfry serve`.
package devpage

import (
	"cmp"
	"embed"
	"encoding/json"
	"net/http"
	"net/url"
	"time"

	"github.com/belfry-gateway/belfry/biz/auth"
	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/internal/identity"
)

// User is whose inbox the page shows, and whom the command line addresses next
// to `belfry dev`, unless another is named.
const User = "demo"

const tokenLifetime = 12 * time.Hour

//go:embed static
var static embed.FS

// New returns the handler of / and /dev/... for an app that has a JWT secret
// and an API key.
func New(app *config.App) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, static, "static/index.html")
	})
	mux.Handle("GET /dev/static/", http.StripPrefix("/dev", http.FileServerFS(static)))
	mux.HandleFunc("GET /dev/token", func(w http.ResponseWriter, r *http.Request) { mint(w, r, app) })
	mux.HandleFunc("GET /dev/key", func(w http.ResponseWriter, r *http.Request) { revealKey(w, r, app) })
	return onlyLocal(mux)
}

// onlyLocal keeps out other sites that the developer has open: directly, by
// their Origin, and through a name that resolves to loopback, by their Host.
func onlyLocal(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header, origin := w.Header(), r.Header.Get("Origin")
		if !isLocal("http://"+r.Host) || origin != "" && !isLocal(origin) {
			http.Error(w, "the dev page answers only to localhost", http.StatusForbidden)
			return
		}
		if origin != "" {
			header.Set("Access-Control-Allow-Origin", origin)
		}
		header.Set("Cache-Control", "no-store")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Content-Security-Policy", "default-src 'self'; img-src * data:; frame-ancestors 'self'")
		next.ServeHTTP(w, r)
	})
}

func isLocal(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && parsed.User == nil && config.IsLoopback(parsed.Hostname())
}

func mint(w http.ResponseWriter, r *http.Request, app *config.App) {
	query := r.URL.Query()
	inbox := identity.Inbox{
		App:    app.Name,
		Tenant: cmp.Or(query.Get("tenant"), identity.DefaultTenant),
		User:   cmp.Or(query.Get("user"), User),
	}
	token, err := auth.Sign(app, inbox, tokenLifetime)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	writeJSON(w, map[string]string{"token": token, "app": inbox.App, "tenant": inbox.Tenant, "user": inbox.User})
}

// revealKey lets the playground publish, and show the same call for curl. Unlike
// a token, the key is not for the developer's other pages.
func revealKey(w http.ResponseWriter, r *http.Request, app *config.App) {
	if origin := r.Header.Get("Origin"); origin != "" && !auth.SameOrigin(origin, r.Host) {
		http.Error(w, "only the playground may read the API key", http.StatusForbidden)
		return
	}
	writeJSON(w, map[string]string{"key": app.BroadestKey()})
}

func writeJSON(w http.ResponseWriter, fields map[string]string) {
	w.Header().Set("Content-Type", "application/json")
	// A failed write means that the browser has left.
	_ = json.NewEncoder(w).Encode(fields)
}
