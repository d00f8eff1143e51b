package auth

import (
	"fmt"
	"time"

	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/internal/identity"
	belfry "github.com/belfry-gateway/belfry/sdk/go"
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
	rules := settings.JWT
	return belfry.Signer{
		Secret: rules.Secrets[0], App: inbox.App, Issuer: rules.Issuer, Audience: rules.Audience,
		UserClaim: rules.UserClaim, TenantClaim: rules.TenantClaim,
	}.Token(inbox.Tenant, inbox.User, lifetime)
}
