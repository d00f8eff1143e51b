// Package sdkbundle serves the browser SDK's scripts. `npm run build` in sdk/js
// writes them, and they are committed so that building needs no Node.
package sdkbundle

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"path"
	"strconv"
	"strings"
	"sync"
	"time"
)

//go:embed *.js
var files embed.FS

// Paths are where the gateway serves the SDK, the part of it that is loaded for
// Web Push, and what a site's service worker imports. The first finds its
// gateway by taking the path off its own address.
var Paths = []string{"/sdk/belfry.js", "/sdk/belfry-push.js", "/sdk/belfry-worker.js"}

type representation struct {
	body []byte
	etag string
}

func represent(body []byte) representation {
	sum := sha256.Sum256(body)
	return representation{body, fmt.Sprintf(`"%x"`, sum[:12])}
}

func compress(script []byte) []byte {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	// Writing to memory cannot fail.
	_, _ = writer.Write(script)
	_ = writer.Close()
	return packed.Bytes()
}

// Handler answers GET and HEAD of one of Paths, from any origin. The address has
// no version in it, so browsers revalidate and get a new release at once.
func Handler(address string) http.Handler {
	script, err := files.ReadFile(path.Base(address))
	if err != nil {
		panic(err)
	}
	plain := sync.OnceValue(func() representation { return represent(script) })
	compressed := sync.OnceValue(func() representation { return represent(compress(script)) })
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header, chosen := w.Header(), plain
		if acceptsGzip(strings.Join(r.Header.Values("Accept-Encoding"), ",")) {
			header.Set("Content-Encoding", "gzip")
			chosen = compressed
		}
		header.Set("Content-Type", "text/javascript; charset=utf-8")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "public, no-cache")
		header.Set("Vary", "Accept-Encoding")
		header.Set("ETag", chosen().etag)
		header.Set("Access-Control-Allow-Origin", "*")
		header.Set("Cross-Origin-Resource-Policy", "cross-origin")
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(chosen().body))
	})
}

func acceptsGzip(accepted string) bool {
	for offer := range strings.SplitSeq(strings.ToLower(accepted), ",") {
		coding, parameter, _ := strings.Cut(offer, ";")
		if strings.TrimSpace(coding) == "gzip" {
			weight, err := strconv.ParseFloat(strings.TrimPrefix(strings.TrimSpace(parameter), "q="), 64)
			return err != nil || weight > 0
		}
	}
	return false
}
