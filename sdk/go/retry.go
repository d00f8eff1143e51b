package belfry

import (
	"context"
	"crypto/tls"
	"errors"
	"math/rand/v2"
	"net"
	"net/http"
	"time"
)

const (
	firstPause = 250 * time.Millisecond
	maxPause   = 30 * time.Second
)

// linkError is a failure to reach the gateway or to hear its whole answer.
type linkError struct{ error }

func (e linkError) Unwrap() error { return e.error }

// tokenError is a failure of the TokenSource.
type tokenError struct{ cause error }

func (e tokenError) Error() string { return "getting a token: " + e.cause.Error() }

func (e tokenError) Unwrap() error { return e.cause }

func isTransient(err error) bool {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.Temporary()
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return errors.As(err, &linkError{}) && !untrusted && !errors.Is(err, http.ErrSchemeMismatch)
}

// hadNoEffect reports whether the gateway certainly did nothing.
func hadNoEffect(err error) bool {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.Status == http.StatusTooManyRequests || refusal.Reason == "shutting_down"
	}
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && failure.Op == "dial"
}

func retryAfter(err error) time.Duration {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.RetryAfter
	}
	return 0
}

// backoff doubles with each failure, and half of it is random.
func backoff(failures int) time.Duration {
	ceiling := min(firstPause<<min(failures-1, 10), maxPause)
	return ceiling/2 + rand.N(ceiling/2)
}

// sleep reports false if ctx ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
