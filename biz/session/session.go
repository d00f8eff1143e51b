// Package session ends users' connections, and decides whether their tokens still count.
package session

import (
	"context"
	"fmt"
	"time"

	"github.com/belfry-gateway/belfry/biz/auth"
	"github.com/belfry-gateway/belfry/conn"
	"github.com/belfry-gateway/belfry/fanout"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/errs"
	"github.com/belfry-gateway/belfry/internal/identity"
	"github.com/belfry-gateway/belfry/internal/ratelimit"
)

// Sessions may be used concurrently.
type Sessions struct {
	Auth        *auth.Authenticator
	Revocations inbox.Revoker
	Bus         fanout.Bus
	// Announced takes the outbox rows that need no relay.
	Announced func(outboxIDs ...int64)
	// Requests limits what each client may ask for, over HTTP and on its streams.
	Requests *ratelimit.Limiter[identity.Inbox]
}

// Disconnect closes a user's connections on every replica. With revoke it also
// refuses, from now on, the tokens that were issued up to this second.
func (s *Sessions) Disconnect(ctx context.Context, id identity.Inbox, revoke bool) error {
	if !revoke {
		return s.closeStreams(ctx, id, 0)
	}
	now := time.Now().Unix()
	outboxID, err := s.Revocations.Revoke(ctx, id, now)
	if err != nil {
		return fmt.Errorf("revoke tokens: %w", err)
	}
	// If this fails, the row stays for a relay, and replicas that are cut off look every second.
	if s.closeStreams(ctx, id, now) == nil {
		s.Announced(outboxID)
	}
	return nil
}

func (s *Sessions) closeStreams(ctx context.Context, id identity.Inbox, revokedAt int64) error {
	messages := []fanout.Message{{Channel: id.Key(), Kind: fanout.KindDisconnect, Seq: revokedAt}}
	s.Bus.PublishLocal(messages)
	if err := s.Bus.PublishRemote(ctx, messages); err != nil {
		return fmt.Errorf("tell the other replicas: %w", err)
	}
	return nil
}

// RefuseRevoked fails if the user's tokens were revoked after this one was issued.
func (s *Sessions) RefuseRevoked(ctx context.Context, claims *auth.Claims) error {
	upTo, err := s.Revocations.RevokedAt(ctx, claims.Inbox)
	if err != nil {
		return fmt.Errorf("look for a revocation: %w", err)
	}
	if upTo != 0 && claims.IssuedAt.Unix() <= upTo {
		return errs.TokenRevoked.New("the user's tokens were revoked; a new one needs an iat later than %d", upTo)
	}
	return nil
}

// Limit counts a client's request, and fails if there have been too many.
func (s *Sessions) Limit(id identity.Inbox) error {
	wait := s.Requests.Take(id)
	if wait == 0 {
		return nil
	}
	refusal := errs.RateLimited.New("this user has made too many requests; slow down")
	refusal.RetryAfter = wait
	return refusal
}

// Refresh checks a fresh token for a stream that is open.
func (s *Sessions) Refresh(ctx context.Context, owner identity.Inbox, token string) (conn.Token, error) {
	if err := s.Limit(owner); err != nil {
		return conn.Token{}, err
	}
	claims, err := s.Auth.Token(ctx, token, owner.App)
	if err != nil {
		return conn.Token{}, err
	}
	if claims.Inbox != owner {
		return conn.Token{}, errs.TokenInvalid.New("the token names another user than the stream's")
	}
	return StreamToken(&claims), nil
}

// StreamToken returns what a stream needs to know of a token.
func StreamToken(claims *auth.Claims) conn.Token {
	return conn.Token{ExpiresAt: claims.ExpiresAt, IssuedAt: claims.IssuedAt}
}
