package conn

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/belfry-gateway/belfry/conn/frame"
	"github.com/belfry-gateway/belfry/conn/sse"
	"github.com/belfry-gateway/belfry/conn/ws"
	"github.com/belfry-gateway/belfry/internal/errs"
)

// The least that an EventSource is told to wait before it reconnects.
const (
	retrySoon   = time.Second
	retryLater  = 2 * time.Second
	retrySlowly = 10 * time.Second
)

// ending is why a stream ends.
type ending struct {
	// code is 0 if the client cannot be told, or need not be.
	code   uint16
	reason string
	// retryAfter is 0 if the client should stay away.
	retryAfter time.Duration
}

var (
	shuttingDown       = &ending{1012, "shutting_down", retrySoon}
	overloaded         = &ending{1013, "overloaded", retryLater}
	tokenExpired       = &ending{4401, "token_expired", retrySoon}
	tokenInvalid       = &ending{4401, "token_invalid", retrySoon}
	tokenRevoked       = &ending{4401, "token_revoked", retrySoon}
	disconnected       = &ending{4403, "disconnected", 0}
	evicted            = &ending{4409, "evicted", 0}
	tooSlow            = &ending{4408, "too_slow", retryLater}
	noPong             = &ending{4408, "no_pong", retrySoon}
	tooManyConnections = &ending{4429, "too_many_connections", retrySlowly}

	clientLeft = &ending{reason: "client_left"}
	overBudget = &ending{reason: "memory_budget"}
	refused    = &ending{reason: "refused"}
	answered   = &ending{reason: "answered"}
)

// endingFor returns the close that stands for an error, or nil if none does.
func endingFor(err error) *ending {
	kind, known := errors.AsType[*errs.Kind](err)
	switch {
	case !known:
		return overloaded
	case kind == errs.TokenExpired:
		return tokenExpired
	case kind == errs.TokenRevoked:
		return tokenRevoked
	case kind == errs.TooManyConnections:
		return tooManyConnections
	case kind == errs.ShuttingDown:
		return shuttingDown
	case kind.Status == http.StatusUnauthorized:
		return tokenInvalid
	case kind.Status == http.StatusTooManyRequests || kind.Status >= http.StatusInternalServerError:
		return overloaded
	}
	return nil
}

// endingOrInvalid blames the token for an error that no close stands for.
func endingOrInvalid(err error) *ending { return cmp.Or(endingFor(err), tokenInvalid) }

func (e *ending) appendFrame(dst []byte) []byte {
	return frame.AppendClose(dst, int(e.code), e.reason, e.retryAfter > 0)
}

// appendTo appends the last bytes of a socket.
func (e *ending) appendTo(dst []byte, transport Transport) []byte {
	text := e.appendFrame(nil)
	if transport == WebSocket {
		return ws.AppendClose(ws.AppendText(dst, text), e.code, e.reason)
	}
	wait := sse.Never
	if e.retryAfter > 0 {
		wait = jittered(e.retryAfter)
	}
	return sse.AppendEvent(sse.AppendRetry(dst, wait), text)
}

// jittered returns between one and three times the wait.
func jittered(wait time.Duration) time.Duration {
	return wait + rand.N(2*wait) // Spreading retries needs no secrecy.
}
