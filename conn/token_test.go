package conn

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/belfry-gateway/belfry/fanout"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/errs"
	"github.com/belfry-gateway/belfry/internal/identity"
)

func freshToken() Token { return Token{IssuedAt: time.Now(), ExpiresAt: time.Now().Add(time.Minute)} }

// withVerifier takes a token's text as the name of what is wrong with it.
func withVerifier(o *Options) {
	o.Verify = func(ctx context.Context, _ identity.Inbox, token string) (Token, error) {
		time.Sleep(time.Millisecond)
		switch token {
		case "fresh":
			return freshToken(), nil
		case "old":
			return Token{IssuedAt: time.Now().Add(-time.Hour), ExpiresAt: time.Now().Add(time.Hour)}, nil
		case "expired":
			return Token{IssuedAt: time.Now(), ExpiresAt: time.Now()}, nil
		case "another user's":
			return Token{}, errs.IdentityMismatch.New("")
		case "of a provider that hangs":
			<-ctx.Done()
			fallthrough
		case "unverifiable for now":
			return Token{}, errs.TokenKeysUnavailable.New("")
		}
		return Token{}, errs.TokenInvalid.New("")
	}
}

func (p *peer) auth(token string) { p.say(fmt.Sprintf(`{"kind":"auth","token":%q}`, token)) }

func TestRevocationAtConnect(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		undated := Token{ExpiresAt: time.Now().Add(time.Hour)}
		r.connectWith(SSE, ada, undated)
		r.log.Revoke(ada, time.Now().Unix())
		time.Sleep(999 * time.Millisecond)
		r.expectRefusal(Request{Inbox: ada, Token: freshToken()}, errs.TokenRevoked)
		r.expectRefusal(Request{Inbox: ada, Token: undated}, errs.TokenRevoked)
		r.connect(SSE, ada)
		time.Sleep(time.Millisecond)
		r.connectWith(SSE, ada, freshToken())
	})
}

func TestSweepFindsALostRevocation(t *testing.T) {
	simulateEach(t, func(t *testing.T, r *rig, transport Transport) {
		revoked := r.connectWith(transport, ada, freshToken())
		r.log.Revoke(ada, time.Now().Unix())
		time.Sleep(time.Second)
		later := r.connectWith(transport, ada, freshToken())
		r.bus.listener.Resumed()
		revoked.expectClose(4401, "token_revoked")
		r.publish(ada, "for the new token")
		later.expect("notification for the new token")
	})
}

func TestRevokedStreamGetsNothingFromACatchUp(t *testing.T) {
	simulateEach(t, func(t *testing.T, r *rig, transport Transport) {
		p := r.connectWith(transport, ada, freshToken())
		r.log.Revoke(ada, time.Now().Unix())
		r.log.Append(ada, "secret")
		r.announce(fanout.Message{Channel: ada.Key(), Kind: fanout.KindHint, Seq: 1})
		p.expectClose(4401, "token_revoked")
	})
}

func TestRefreshExtendsAStreamEvenWithoutTheStore(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		p := r.connectWith(WebSocket, ada, freshToken())
		var expiry time.Time
		for _, away := range []bool{false, true} {
			time.Sleep(10 * time.Second)
			r.log.away.Store(away)
			p.auth("fresh")
			expiry = p.expect("authenticated").ExpiresAt
			same(t, "expires_at", expiry.Equal(freshToken().ExpiresAt), true)
		}
		p.expectClose(4401, "token_expired")
		within(t, expiry, 0, maxScanInterval)
	}, withVerifier)
}

func TestRefreshThatFailsCloses(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.log.Revoke(ada, time.Now().Unix()-10)
		for token, reason := range map[string]string{"": "token_invalid", "another user's": "token_invalid", "expired": "token_expired", "old": "token_revoked"} {
			p := r.connectWith(WebSocket, ada, freshToken())
			p.auth(token)
			p.expectClose(4401, reason)
		}
		p := r.connectWith(WebSocket, ada, freshToken())
		p.auth("unverifiable for now")
		p.expectClose(1013, "overloaded")
	}, withVerifier)
}

func TestRefreshesThatWaitForTheirProviderDelayNoOther(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		for range 2 * refreshWorkers {
			r.connectWith(WebSocket, ada, freshToken()).auth("of a provider that hangs")
			time.Sleep(10 * time.Millisecond)
		}
		p, asked := r.connectWith(WebSocket, ada, freshToken()), time.Now()
		p.auth("fresh")
		p.expect("authenticated")
		within(t, asked, 0, 100*time.Millisecond)
	}, withVerifier)
}

func TestOfManyRefreshesTheLastCounts(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		p := r.connectWith(WebSocket, ada, freshToken())
		p.auth("fresh")
		time.Sleep(time.Microsecond)
		for range 100 {
			p.auth("fresh")
		}
		p.auth("old")
		p.expect("authenticated")
		same(t, "expires_at", p.expect("authenticated").ExpiresAt.Equal(time.Now().Add(time.Hour)), true)
	}, withVerifier)
}

func TestAckPassesOnlyTheInboxesOwnCursors(t *testing.T) {
	var acks []string
	simulate(t, func(t *testing.T, r *rig) {
		r.publish(ada, "1", "2")
		p := r.connect(WebSocket, ada)
		for _, cursor := range []string{`"` + r.cursor(bob) + `"`, `"0"`, `7`, `null`, `"` + r.cursor(ada) + `"`} {
			p.say(`{"kind":"ack","added":true,"cursor":` + cursor + `}`)
		}
		synctest.Wait()
		same(t, "acks", fmt.Sprint(acks), "[ada 2]")
		same(t, "ignored", testutil.ToFloat64(r.hub.metrics.ignoredMessages), 4)
	}, func(o *Options) {
		o.Ack = func(owner identity.Inbox, at inbox.Position) {
			acks = append(acks, fmt.Sprint(owner.User, " ", at.Seq))
		}
	})
}
