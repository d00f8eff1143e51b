// Package errs holds the errors that callers of the API see.
package errs

import (
	"fmt"
	"strings"
	"time"
)

// Kind is one row of the error table. It is an error itself so that errors.Is
// can match an *Error by its kind.
type Kind struct {
	Code    string
	Reason  string
	Status  int
	Meaning string
}

func (k *Kind) Error() string { return k.Reason }

// New returns an error of this kind.
func (k *Kind) New(format string, args ...any) *Error {
	return &Error{Kind: k, Message: fmt.Sprintf(format, args...)}
}

// Field returns an error that one field caused. Its message starts with the
// field's name, which format continues.
func (k *Kind) Field(field, format string, args ...any) *Error {
	return &Error{Kind: k, Field: field, Message: field + " " + fmt.Sprintf(format, args...)}
}

// Error is a refusal or a failure whose text is safe to show to the caller.
type Error struct {
	Kind    *Kind
	Message string
	Field   string
	// EventID is the id to retry with when the outcome of a publish is unknown.
	EventID string
	// RetryAfter replaces the default wait of a 429 or a 503.
	RetryAfter time.Duration
}

func (e *Error) Error() string { return e.Message }

func (e *Error) Unwrap() error { return e.Kind }

const maxExcerptBytes = 64

// Excerpt makes a caller's text short and valid enough to repeat in an error.
func Excerpt(text string) string {
	if len(text) > maxExcerptBytes {
		text = text[:maxExcerptBytes] + "..."
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}
