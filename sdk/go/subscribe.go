package belfry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/belfry-gateway/belfry/sdk/go/internal/api"
)

const (
	// heartbeatGrace is added to two missed heartbeats before a link counts as dead.
	heartbeatGrace = 5 * time.Second
	// maxTokenRefusals outlasts the second in which a revocation refuses even new tokens.
	maxTokenRefusals = 5
)

var errSilent = errors.New("the stream went silent")

// SubscribeOptions shape a subscription. Every field is optional.
type SubscribeOptions struct {
	// Cursor is where to resume: that of the last frame handled, or of an
	// InboxPage. "" starts from now, and "0" from the oldest thing retained.
	Cursor string
	// OnRetry is told why the subscriber is about to wait and reconnect.
	OnRetry func(cause error, wait time.Duration)
}

// Subscribe calls handle with each frame of the user's inbox, in order and one at
// a time. It reconnects with a fresh token and resumes from its cursor, so no
// durable frame is skipped or repeated; where that can't be, handle gets KindReset.
//
// It returns the context's error, an error of handle, a [*ClosedError] if the
// gateway forbids reconnecting, or a refusal that waiting would not mend.
func (u *User) Subscribe(ctx context.Context, options SubscribeOptions, handle func(Frame) error) error {
	s := &subscription{caller: u.caller, cursor: options.Cursor, handle: handle}
	for {
		wait, err := s.follow(ctx)
		switch {
		case s.stopped != nil:
			return s.stopped
		case ctx.Err() != nil:
			return ctx.Err()
		case !s.mayRetry(err):
			return err
		}
		s.failures++
		wait = max(wait, retryAfter(err), backoff(s.failures))
		if options.OnRetry != nil {
			options.OnRetry(err, wait)
		}
		if !sleep(ctx, wait) {
			return ctx.Err()
		}
	}
}

type subscription struct {
	caller *caller
	handle func(Frame) error
	cursor string
	// stopped is the error of handle.
	stopped error
	// worked is set once the URL and the credentials have proved right.
	worked bool
	// failures and refusals count since the stream last caught up.
	failures, refusals int
}

func (s *subscription) mayRetry(err error) bool {
	if closed, ok := errors.AsType[*ClosedError](err); ok {
		return closed.retry
	}
	if errors.As(err, &tokenError{}) {
		return s.worked
	}
	refusal, refused := errors.AsType[*Error](err)
	switch {
	case refused && refusal.Status == http.StatusUnauthorized:
		s.refusals++
		return s.worked && s.refusals < maxTokenRefusals
	case refused && s.worked && (refusal.Code == "" || refusal.Status >= http.StatusInternalServerError):
		return true // During a deploy, a proxy may answer anything.
	}
	return isTransient(err)
}

// follow reads one connection to its end, and returns the wait that it asked for.
func (s *subscription) follow(ctx context.Context) (time.Duration, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	patience := s.caller.timeout
	watchdog := time.AfterFunc(patience, func() { cancel(errSilent) })
	defer watchdog.Stop()

	body, err := s.connect(ctx)
	if err != nil {
		return 0, err
	}
	defer body.Close()
	for events := newEventReader(body); ctx.Err() == nil; watchdog.Reset(patience) {
		data, err := events.next()
		if err != nil {
			return 0, linkError{fmt.Errorf("the stream broke: %w", cmp.Or(context.Cause(ctx), err))}
		}
		watchdog.Stop() // A slow handler is not a silent link.
		frame, err := parseFrame(data)
		if err != nil {
			return 0, err
		}
		if s.stopped = s.handle(frame.Frame); s.stopped != nil {
			return 0, s.stopped
		}
		s.cursor = cmp.Or(frame.Cursor, s.cursor)
		switch frame.Kind {
		case KindHello:
			s.worked = true
			patience = time.Duration(2*frame.Heartbeat*float64(time.Second)) + heartbeatGrace
		case KindSynced:
			s.failures, s.refusals = 0, 0
		case KindClose:
			return events.retry, &ClosedError{Code: frame.Code, Reason: frame.Reason, retry: frame.Retry}
		}
	}
	return 0, linkError{context.Cause(ctx)}
}

func (s *subscription) connect(ctx context.Context) (io.ReadCloser, error) {
	request, err := api.NewStreamEventsRequest(s.caller.base, &api.StreamEventsParams{App: s.caller.app, Cursor: s.cursor})
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "text/event-stream")
	// A proxy that compresses would hold frames back.
	request.Header.Set("Accept-Encoding", "identity")
	response, err := s.caller.open(ctx, request)
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		return response.Body, nil
	}
	defer response.Body.Close()
	if s.worked {
		return nil, linkError{notBelfry(response)}
	}
	return nil, notBelfry(response)
}
