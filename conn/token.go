package conn

import (
	"math"
	"time"
)

// Token is what a stream needs to know of a client's token. The zero Token
// stands for an API key, which neither expires nor is revoked.
type Token struct {
	ExpiresAt time.Time
	// IssuedAt is zero if the token does not say.
	IssuedAt time.Time
}

// grant is a Token in less space.
type grant struct {
	expiresAtMilli int64
	issuedAtSecond int64
}

func (t Token) grant() grant {
	if t.ExpiresAt.IsZero() {
		return grant{math.MaxInt64, math.MaxInt64}
	}
	// Further off than this, milliseconds would overflow.
	if t.ExpiresAt.Unix() >= math.MaxInt64/1000 {
		return grant{math.MaxInt64, t.IssuedAt.Unix()}
	}
	return grant{t.ExpiresAt.UnixMilli(), t.IssuedAt.Unix()}
}

func (g grant) expired(now time.Time) bool { return now.UnixMilli() >= g.expiresAtMilli }

// revoked takes the Unix second up to which tokens are revoked, or 0.
func (g grant) revoked(upTo int64) bool { return upTo != 0 && g.issuedAtSecond <= upTo }
