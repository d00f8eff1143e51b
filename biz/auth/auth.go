// Package auth checks API keys, client tokens and origins. It knows nothing of
// where in a request they travel.
package auth

import (
	"crypto/sha256"
	"fmt"
	"log/slog"

	"github.com/golang-jwt/jwt/v5"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/internal/origin"
	"github.com/belfry-gateway/belfry/internal/routine"
)

// Options are an Authenticator's surroundings. Both may be nil.
type Options struct {
	Logger  *slog.Logger
	Metrics prometheus.Registerer
}

// Authenticator holds the credentials of every app. Its methods may be called
// concurrently.
type Authenticator struct {
	apps     map[string]*app
	byAPIKey map[[sha256.Size]byte]*config.App
	parser   *jwt.Parser
	refusals *prometheus.CounterVec
	tasks    *routine.Group
}

// app is an app's settings in the form that requests need.
type app struct {
	*config.App
	secrets jwt.VerificationKeySet
	origins []origin.Pattern
}

// New returns an Authenticator for the apps, which it never changes.
func New(apps map[string]*config.App, options Options) (*Authenticator, error) {
	if options.Logger == nil {
		options.Logger = slog.New(slog.DiscardHandler)
	}
	a := &Authenticator{
		apps:     make(map[string]*app, len(apps)),
		byAPIKey: map[[sha256.Size]byte]*config.App{},
		// The claims' rules depend on the app, and their refusals name the cause.
		parser: jwt.NewParser(jwt.WithoutClaimsValidation(), jwt.WithPaddingAllowed()),
		refusals: promauto.With(options.Metrics).NewCounterVec(prometheus.CounterOpts{
			Name: "belfry_token_refusals_total",
			Help: "Client tokens that were refused, by the error's reason.",
		}, []string{"reason"}),
		tasks: routine.NewGroup(options.Logger),
	}
	for name, settings := range apps {
		if err := a.add(name, settings); err != nil {
			return nil, fmt.Errorf("app %s: %w", name, err)
		}
	}
	return a, nil
}

func (a *Authenticator) add(name string, settings *config.App) error {
	added := &app{App: settings}
	for _, key := range settings.APIKeys {
		digest := sha256.Sum256([]byte(key))
		if other, taken := a.byAPIKey[digest]; taken && other != settings {
			return fmt.Errorf("shares an API key with app %s", other.Name)
		}
		a.byAPIKey[digest] = settings
	}
	for _, secret := range settings.JWT.Secrets {
		if secret != "" {
			added.secrets.Keys = append(added.secrets.Keys, []byte(secret))
		}
	}
	for _, text := range settings.AllowedOrigins {
		pattern, err := origin.Parse(text)
		if err != nil {
			return fmt.Errorf("origin %q %w", text, err)
		}
		added.origins = append(added.origins, pattern)
	}
	a.apps[name] = added
	return nil
}

// Close stops the background work. It is safe to repeat.
func (a *Authenticator) Close() { a.tasks.Stop() }

// APIKey returns the app that has the key. Only digests are compared, so the
// time that it takes tells nothing about any key.
func (a *Authenticator) APIKey(key string) (*config.App, bool) {
	if key == "" {
		return nil, false
	}
	settings, ok := a.byAPIKey[sha256.Sum256([]byte(key))]
	return settings, ok
}
