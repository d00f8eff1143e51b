// Package console serves the operator console. It is a static page that calls
// the public API with the key that an operator signs in with, so it has no
// authority of its own. `npm run build` in sdk/js writes static/console.*.
package console

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"net/http"
	"time"
)

// Path is where the gateway serves the console. The page's own addresses are
// relative, so that a proxy may put a prefix before it.
const Path = "/console"

const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

var (
	//go:embed static/index.html
	page []byte
	//go:embed static/console.js
	script []byte
	//go:embed static/console.css
	styles []byte
	//go:embed static/icon.svg
	icon []byte
)

// Handler answers for Path and all below it. With dev, the page offers to sign
// in with the key that `belfry dev` gives out.
func Handler(dev bool) http.Handler {
	index := page
	if dev {
		index = bytes.Replace(page, []byte("<body>"), []byte("<body data-dev>"), 1)
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+Path, func(w http.ResponseWriter, _ *http.Request) {
		// http.Redirect would make the address absolute, and so lose a proxy's prefix.
		w.Header().Set("Location", "."+Path+"/")
		w.WriteHeader(http.StatusFound)
	})
	mux.Handle("GET "+Path+"/{$}", file("text/html", index))
	mux.Handle("GET "+Path+"/console.js", file("text/javascript", script))
	mux.Handle("GET "+Path+"/console.css", file("text/css", styles))
	mux.Handle("GET "+Path+"/icon.svg", file("image/svg+xml", icon))
	return mux
}

// file has browsers revalidate, since its address has no version in it.
func file(mediaType string, content []byte) http.Handler {
	etag := fmt.Sprintf(`"%.12x"`, sha256.Sum256(content))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Type", mediaType+"; charset=utf-8")
		header.Set("Content-Security-Policy", policy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		// With no-referrer, some browsers send "Origin: null", which the API refuses.
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-cache")
		header.Set("ETag", etag)
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
	})
}
