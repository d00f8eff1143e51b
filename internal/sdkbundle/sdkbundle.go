// Package sdkbundle serves the browser SDK as one script. `npm run build` in
// sdk/js writes belfry.js, which is committed so that building needs no Node.
package sdkbundle

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Path is where the gateway serves the script. The script finds its gateway by
// taking this off its own address.
const Path = "/sdk/belfry.js"

//go:embed belfry.js
var script []byte

type representation struct {
	body []byte
	etag string
}

func represent(body []byte) representation {
	sum := sha256.Sum256(body)
	return representation{body, fmt.Sprintf(`"%x"`, sum[:12])}
}

var (
	plain      = sync.OnceValue(func() representation { return represent(script) })
	compressed = sync.OnceValue(func() representation {
		var packed bytes.Buffer
		writer := gzip.NewWriter(&packed)
		// Writing to memory cannot fail.
		_, _ = writer.Write(script)
		_ = writer.Close()
		return represent(packed.Bytes())
	})
)

// Handler answers GET and HEAD from any origin. The address has no version in
// it, so browsers revalidate and get a new release at once.
func Handler() http.Handler {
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
