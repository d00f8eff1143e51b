package httpd

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cloudwego/hertz/pkg/app"

	"github.com/belfry-gateway/belfry/internal/budget"
)

// startStreaming serves ?bytes= of text, and then fails if it is asked to.
func startStreaming(t *testing.T) (address string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := New(listener, Options{
		HeaderBytes: 1 << 10, HeaderTimeout: time.Minute, WriteTimeout: time.Minute, Budget: budget.New(1 << 20), Logger: slog.New(slog.DiscardHandler),
	})
	server.Engine.Any("/", func(_ context.Context, c *app.RequestContext) {
		err := Stream(c, func(body io.Writer) error {
			size, _ := strconv.Atoi(c.Query("bytes"))
			_, err := io.Copy(body, io.LimitReader(strings.NewReader(strings.Repeat("x", size)), int64(size)))
			if c.QueryArgs().Has("fail") {
				return errors.New("the store is away")
			}
			return err
		})
		if err != nil && !errors.Is(err, ErrCutOff) {
			c.SetStatusCode(http.StatusServiceUnavailable)
		}
	})
	served := make(chan error, 1)
	go func() { served <- server.Serve() }()
	t.Cleanup(func() {
		if err := errors.Join(server.Shutdown(context.Background()), <-served); err != nil {
			t.Error(err)
		}
	})
	return listener.Addr().String()
}

func TestAStreamedReplyIsWholeOrVisiblyCut(t *testing.T) {
	address := startStreaming(t)
	// The requests of a list share a connection, which each but the last must leave in order.
	for _, exchanges := range [][][2]string{
		{
			{"GET /?bytes=0 HTTP/1.1", "200 0 <nil>"},
			{"GET /?bytes=200000 HTTP/1.1", "200 200000 <nil>"},
			{"HEAD /?bytes=9 HTTP/1.1", "200 0 <nil>"},
			{"GET /?bytes=9&fail HTTP/1.1", "503 0 <nil>"},
			{"GET /?bytes=70000&fail HTTP/1.1", "200 65536 unexpected EOF"},
		},
		{{"GET /?bytes=200000 HTTP/1.0", "200 200000 <nil>"}},
	} {
		socket, err := net.Dial("tcp", address)
		if err != nil {
			t.Fatal(err)
		}
		defer socket.Close()
		if err := socket.SetDeadline(time.Now().Add(time.Minute)); err != nil {
			t.Fatal(err)
		}
		replies := bufio.NewReader(socket)
		for _, exchange := range exchanges {
			fmt.Fprintf(socket, "%s\r\nHost: h\r\nConnection: keep-alive\r\n\r\n", exchange[0])
			response, err := http.ReadResponse(replies, &http.Request{Method: strings.Fields(exchange[0])[0]})
			if err != nil {
				t.Fatalf("%s: %v", exchange[0], err)
			}
			body, err := io.ReadAll(response.Body)
			if got := fmt.Sprint(response.StatusCode, len(body), err); got != exchange[1] {
				t.Errorf("%s: got %s, want %s", exchange[0], got, exchange[1])
			}
		}
	}
}
