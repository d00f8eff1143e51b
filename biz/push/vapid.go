package push

import (
	"crypto/ecdsa"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// RFC 8292 allows a token 24 hours. These leave room for a clock that is hours off either way.
const (
	tokenLife = 12 * time.Hour
	tokenUse  = 2 * time.Hour
)

// vapid is how push services know an app.
type vapid struct {
	private *ecdsa.PrivateKey
	public  string
	subject string
}

// authorization is the header for one push service, kept because services ask
// that tokens be reused. The zero value has none yet.
type authorization struct {
	mu      sync.Mutex
	header  string
	renewAt time.Time
}

func (a *authorization) get(sender *vapid, audience string) (string, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	// The monotonic clock stands still while a laptop sleeps, and the token's expiry does not.
	now := time.Now().Round(0)
	if now.Before(a.renewAt) {
		return a.header, nil
	}
	// RegisteredClaims would make the audience an array, which RFC 8292 does not.
	claims := jwt.MapClaims{"aud": audience, "exp": now.Add(tokenLife).Unix(), "sub": sender.subject}
	token, err := jwt.NewWithClaims(jwt.SigningMethodES256, claims).SignedString(sender.private)
	if err != nil {
		return "", err
	}
	a.header, a.renewAt = "vapid t="+token+", k="+sender.public, now.Add(tokenUse)
	return a.header, nil
}
