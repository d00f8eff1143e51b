package belfry

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

const (
	hello   = `data: {"kind":"hello","cursor":"c0","heartbeat":25}` + "\n\n"
	evicted = "retry: 86400000\n" + `data: {"kind":"close","code":4409,"reason":"evicted","retry":false}` + "\n\n"
)

func note(number int) string {
	return fmt.Sprintf("id: c%d\r\n"+`data:{"kind":"notification","cursor":"c%[1]d","item":{"id":"%[1]d"}}`+"\r\n\r\n", number)
}

func stream(text string) answer { return reply(200, text, "Content-Type", "text/event-stream") }

// thenSilence sends text, and then neither writes nor closes.
func thenSilence(text string) answer {
	return func(r *http.Request) (*http.Response, error) {
		response, err := stream(text)(r)
		rest, writer := io.Pipe()
		context.AfterFunc(r.Context(), func() { writer.CloseWithError(r.Context().Err()) })
		response.Body = io.NopCloser(io.MultiReader(response.Body, rest))
		return response, err
	}
}

func subscribe(ctx context.Context, tokens TokenSource, handle func(Frame) error, answers ...answer) (*script, error) {
	gateway := &script{answers: answers}
	user, err := NewUser("https://gateway.test", tokens, gateway.option())
	if err != nil {
		return gateway, err
	}
	return gateway, user.Subscribe(ctx, SubscribeOptions{}, handle)
}

func ignore(Frame) error { return nil }

func TestSubscriberResumes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var items []string
		tokens, start := 0, time.Now()
		gateway, err := subscribe(t.Context(),
			func(context.Context) (string, error) {
				if tokens++; tokens == 3 {
					return "", errors.New("a passing fault")
				}
				return "token", nil
			},
			func(frame Frame) error {
				if frame.Kind == KindNotification {
					items = append(items, frame.Item.ID)
				}
				return nil
			},
			fail(io.EOF),
			stream(hello),
			stream(note(1)+": comment\n\n"+note(2)[:30]),
			reply(404, "no backend"),
			thenSilence(note(2)+`data: {"kind":"future","cursor":"c3","item":7}`+"\n\n"),
			stream("retry: 600000\n"+`data: {"kind":"close","code":4429,"retry":true}`+"\n\n"),
			refuse(401, "token_revoked"),
			stream(note(4)+evicted),
		)
		if closed, ok := errors.AsType[*ClosedError](err); !ok || closed.Code != 4409 || !slices.Equal(items, []string{"1", "2", "4"}) {
			t.Errorf("got %v, %v", items, err)
		}
		cursors := strings.NewReplacer("GET /v1/sse", "", "?cursor=", "").Replace(strings.Join(gateway.requests, ","))
		if cursors != ",,c0,c1,c1,c3,c3,c3" || time.Since(start) < 10*time.Minute {
			t.Errorf("resumed from %s, in %s", cursors, time.Since(start))
		}
	})
}

func TestSubscriberGivesUp(t *testing.T) {
	for cause, c := range map[string]struct {
		answers  []answer
		requests int
	}{
		"token_invalid":      {[]answer{refuse(401, "token_invalid")}, 1},
		"token_expired":      {[]answer{stream(hello), refuse(401, "token_expired")}, 1 + maxTokenRefusals},
		"identity_mismatch":  {[]answer{stream(hello), refuse(403, "identity_mismatch")}, 2},
		"check the base URL": {[]answer{reply(200, "<html>")}, 1},
		"malformed frame":    {[]answer{stream("data: {\n\n")}, 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			gateway, err := subscribe(t.Context(), StaticToken("token"), ignore, c.answers...)
			if !strings.Contains(err.Error(), cause) || len(gateway.requests) != c.requests {
				t.Errorf("%s: got %v after %d requests", cause, err, len(gateway.requests))
			}
		})
	}
}

func TestSubscriberStops(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		enough := &Error{Status: http.StatusServiceUnavailable}
		gateway, err := subscribe(t.Context(), StaticToken("token"), func(frame Frame) error {
			time.Sleep(time.Hour)
			if frame.Kind == KindNotification {
				return enough
			}
			return nil
		}, thenSilence(hello+note(1)))
		if !errors.Is(err, enough) || len(gateway.requests) != 1 {
			t.Errorf("a slow handler that stops: %v after %d requests", err, len(gateway.requests))
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		if _, err := subscribe(ctx, StaticToken("token"), ignore, hang); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	})
}
