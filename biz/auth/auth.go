// Package auth checks API keys, client tokens and origins. It knows nothing of
// where in a request they travel.
package auth

import (
	"crypto/sha256"
	"fmt"
	"log/slog"
	"net/http"

	"github.com/golang-jwt/jwt/v5"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/internal/origin"
	"github.com/belfry-gateway/belfry/internal/routine"
)

// Options are an Authenticator's surroundings. Each may be nil.
type Options struct {
	Logger  *slog.Logger
	Metrics prometheus.Registerer
	// Transport fetches JWKS.
	Transport http.RoundTripper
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
	// provider is nil without a JWKS URL.
	provider *keySet
	origins  []origin.Pattern
}

// New returns an Authenticator for the apps, which it never changes. It does not
// wait for identity providers, so one that is down fails no start.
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
	a.followProviders(options)
	return a, nil
}

func (a *Authenticator) followProviders(options Options) {
	fetches := promauto.With(options.Metrics).NewCounterVec(prometheus.CounterOpts{
		Name: "belfry_jwks_fetches_total",
		Help: "Fetches of an identity provider's keys, by app and outcome (ok or error).",
	}, []string{"app", "outcome"})
	for name, known := range a.apps {
		if known.JWT.JWKSURL != "" {
			known.provider = newKeySet(known.JWT.JWKSURL, options.Transport,
				options.Logger.With("app", name), fetches.MustCurryWith(prometheus.Labels{"app": name}))
			a.tasks.Loop("jwks", known.provider.run)
		}
	}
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
