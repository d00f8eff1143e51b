package auth

import (
	"fmt"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/internal/identity"
)

// Sign makes a token for the inbox that the app accepts, with its first secret.
// An empty app or tenant is left out of the claims.
func Sign(settings *config.App, inbox identity.Inbox, lifetime time.Duration) (string, error) {
	if len(settings.JWT.Secrets) == 0 {
		return "", fmt.Errorf("app %s has no JWT secret to sign with", settings.Name)
	}
	if err := identity.CheckName(inbox.User); err != nil {
		return "", fmt.Errorf("the user %w", err)
	}
	if err := identity.CheckName(inbox.Tenant); err != nil && (inbox.Tenant != "" || settings.RequireTenant) {
		return "", fmt.Errorf("the tenant %w", err)
	}
	now := time.Now()
	claims := jwt.MapClaims{"iat": now.Unix(), "exp": now.Add(lifetime).Unix(), settings.JWT.UserClaim: inbox.User}
	for name, value := range map[string]string{"app": inbox.App, "iss": settings.JWT.Issuer, "aud": settings.JWT.Audience} {
		if value != "" {
			claims[name] = value
		}
	}
	if inbox.Tenant != "" {
		claims[settings.JWT.TenantClaim] = inbox.Tenant
	}
	return jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(settings.JWT.Secrets[0]))
}
