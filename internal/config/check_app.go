package config

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/belfry-gateway/belfry/internal/identity"
	"github.com/belfry-gateway/belfry/internal/origin"
)

func (l *loader) checkApps(apps map[string]*App) {
	keyOwners, secretOwners := map[string]string{}, map[string]string{}
	for _, name := range sortedKeys(apps) {
		app, key := apps[name], "apps."+name
		if err := identity.CheckApp(name); err != nil {
			l.fail(key, "has a name that %v", err)
		}
		for i, apiKey := range app.APIKeys {
			if strings.ContainsFunc(apiKey, func(r rune) bool { return r < ' ' || r > '~' }) {
				l.fail(item(key+".api_keys", i), "must be printable ASCII, to fit in a header")
			} else if other := claim(keyOwners, apiKey, name); other != "" {
				l.fail(item(key+".api_keys", i), "is also a key of app %s, and a key must name one app", other)
			}
		}
		for i, secret := range app.JWT.Secrets {
			if strings.HasPrefix(secret, "-----BEGIN") {
				l.fail(item(key+".jwt.secrets", i), "is a PEM key, not an HS256 secret; public keys come from %s", bothNames(key+".jwt.jwks_url"))
			} else if other := claim(secretOwners, secret, name); other != "" {
				l.warn(item(key+".jwt.secrets", i), "is also a secret of app %s, so a token without an app claim may open both", other)
			}
		}
		for i, text := range app.AllowedOrigins {
			if _, err := origin.Parse(text); err != nil {
				l.fail(item(key+".allowed_origins", i), "has %.100q, which %v", text, err)
			}
		}
		l.checkJWT(key+".jwt", app.JWT)
		l.checkWebhook(key+".webhook", app.Webhook)
		l.checkPush(key+".push", &app.Push)
		l.checkCategories(key, app)
		l.checkReach(key, app)
	}
}

// claim notes that app uses secret, and returns another app that does too.
func claim(owners map[string]string, secret, app string) (other string) {
	if owner, taken := owners[secret]; taken && owner != app && secret != "" {
		return owner
	}
	owners[secret] = app
	return ""
}

func item(key string, index int) string { return fmt.Sprintf("%s[%d]", key, index) }

func (l *loader) checkJWT(key string, jwt JWT) {
	l.checkHTTPURL(key+".jwks_url", jwt.JWKSURL)
	if jwt.JWKSURL != "" && jwt.Audience == "" {
		l.fail(key+".audience", "is required with a JWKS URL, or the provider's tokens for any other service would be accepted")
	}
	if jwt.AudienceClaim == "" {
		l.fail(key+".audience_claim", "must not be empty")
	} else if jwt.AudienceClaim != "aud" && jwt.Audience == "" {
		l.fail(key+".audience", "is required with an audience claim, to say what that claim must hold")
	}
	if jwt.UserClaim == "" {
		l.fail(key+".user_claim", "must not be empty")
	}
	if jwt.TenantClaim == "" {
		l.fail(key+".tenant_claim", "must not be empty")
	}
	if jwt.Cookie != "" && (&http.Cookie{Name: jwt.Cookie}).Valid() != nil {
		l.fail(key+".cookie", "must be a cookie's name, without spaces or separators")
	}
}

func (l *loader) checkWebhook(key string, webhook Webhook) {
	l.checkHTTPURL(key+".url", webhook.URL)
	if webhook.URL != "" && len(webhook.Secrets) == 0 {
		l.fail(key+".secrets", "is required with a webhook URL, to sign what is posted")
	}
	if i := slices.IndexFunc(webhook.Secrets, isBadWebhookSecret); i >= 0 {
		l.fail(item(key+".secrets", i), "must be whsec_ and then base64; %s", webhookSecretRecipe)
	}
}

const (
	// advisedWebhookBytes is the least that Standard Webhooks allows.
	advisedWebhookBytes = 24
	webhookSecretRecipe = "`echo whsec_$(openssl rand -base64 32)` makes one"
)

// webhookKeyBytes returns 0 for a secret that is malformed.
func webhookKeyBytes(secret string) int {
	encoded, prefixed := strings.CutPrefix(secret, "whsec_")
	decoded, err := base64.StdEncoding.DecodeString(encoded)
	if !prefixed || err != nil {
		return 0
	}
	return len(decoded)
}

func isBadWebhookSecret(secret string) bool { return webhookKeyBytes(secret) == 0 }

func isWeakWebhookSecret(secret string) bool {
	return !isBadWebhookSecret(secret) && webhookKeyBytes(secret) < advisedWebhookBytes
}
