package email

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/breaker"
	"github.com/belfry-gateway/belfry/internal/config"
)

const (
	attemptTimeout = 30 * time.Second
	// IdleTime is how long a connection is kept without use, and how often to call CloseIdle.
	IdleTime = 10 * time.Second
)

// Server is the Transport to one app's mail server. It opens a connection for
// each call under way, and keeps it for the next.
type Server struct {
	address config.SMTPServer
	tls     *tls.Config
	timeout time.Duration
	log     *slog.Logger
	breaker breaker.Breaker

	mu sync.Mutex
	// idle has the longest unused first.
	idle []*connection
}

// NewServer connects to nothing yet.
func NewServer(settings config.Email, log *slog.Logger) (*Server, error) {
	address, err := settings.Server()
	if err != nil {
		return nil, fmt.Errorf("url %w", err)
	}
	security, err := config.ClientTLS{CAFile: settings.CAFile, ServerName: address.Host}.Config()
	if err != nil {
		return nil, err
	}
	// Plain text would do there, and a local relay's certificate is mostly self-signed.
	security.InsecureSkipVerify = address.Security == config.SMTPLoopback
	return &Server{address: address, tls: security, timeout: attemptTimeout, log: log}, nil
}

// Send implements Transport.
func (s *Server) Send(ctx context.Context, letter *Letter) inbox.Result {
	if wait, cause := s.breaker.Admit(); cause != nil {
		return inbox.Result{Err: fmt.Errorf("the mail server keeps failing: %w", cause), Postponed: true, RetryAfter: wait}
	}
	failed := s.attempt(ctx, letter)
	switch {
	case failed != nil && ctx.Err() != nil:
		// The caller gave up, which says nothing of the server.
		return inbox.Result{Err: ctx.Err()}
	case failed != nil && failed.blame() == blameServer:
		if s.breaker.Failed(failed, failed.pause()) {
			s.log.Warn("the mail server keeps failing, so e-mail is postponed", "error", failed)
		}
	case s.breaker.Succeeded():
		s.log.Info("the mail server is back")
	}
	if failed == nil {
		return inbox.Result{}
	}
	return inbox.Result{Err: failed, Permanent: failed.blame() == blameLetter}
}

func (s *Server) attempt(ctx context.Context, letter *Letter) *failure {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	if kept := s.take(); kept != nil {
		// The server may have closed it meanwhile, or take only so many messages on one.
		if failed := s.sendOn(ctx, kept, letter); failed == nil || failed.stage != stageSender || errors.Is(failed.cause, errTimeout) {
			return failed
		}
	}
	fresh, err := s.dial(ctx, letter.From.Domain)
	if err != nil {
		return fail(ctx, stageConnection, err)
	}
	return s.sendOn(ctx, fresh, letter)
}

// sendOn keeps the connection if it is good for another letter.
func (s *Server) sendOn(ctx context.Context, c *connection, letter *Letter) *failure {
	stop := context.AfterFunc(ctx, c.drop)
	at, err := c.send(letter, s.timeout)
	failed := fail(ctx, at, err)
	usable := failed == nil || failed.blame() != blameServer && c.client.Reset() == nil
	if !stop() || !usable {
		c.drop()
		return failed
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	c.idleSince = time.Now()
	s.idle = append(s.idle, c)
	return failed
}

func (s *Server) take() (c *connection) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if last := len(s.idle) - 1; last >= 0 {
		c, s.idle = s.idle[last], s.idle[:last]
	}
	return c
}

// CloseIdle ends the connections that have had no use for so long. With 0 it ends all that are not in use.
func (s *Server) CloseIdle(unused time.Duration) {
	var quitting sync.WaitGroup
	s.mu.Lock()
	for ; len(s.idle) > 0 && time.Since(s.idle[0].idleSince) >= unused; s.idle = s.idle[1:] {
		quitting.Go(s.idle[0].quit)
	}
	s.mu.Unlock()
	quitting.Wait()
}
