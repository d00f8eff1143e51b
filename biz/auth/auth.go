// Package auth checks API keys, client tokens and origins. It knows nothing of
// where in a request they travel.
package auth

import (
	"crypto/sha256"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/golang-jwt/jwt/v5"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/internal/origin"
)

// Options are an Authenticator's surroundings. Each may be nil.
type Options struct {
	Logger  *slog.Logger
	Metrics prometheus.Registerer
	// Transport fetches JWKS.
	Transport http.RoundTripper
}

// Authenticator holds the credentials of every app. Its methods may be called
// concurrently, but for Reload and Close, which must not overlap.
type Authenticator struct {
	options           Options
	parser            *jwt.Parser
	refusals, fetches *prometheus.CounterVec
	current           atomic.Pointer[appSet]
}

// appSet is the apps as one reading of the settings gave them. It never changes.
type appSet struct {
	byName   map[string]*app
	byAPIKey map[[sha256.Size]byte]*Key
	// withCookie is in order of name.
	withCookie []*config.App
}

// Key is an API key's app, name and scopes. It never changes.
type Key struct {
	App *config.App
	config.Grant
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
		options: options,
		// The claims' rules depend on the app, and their refusals name the cause.
		parser: jwt.NewParser(jwt.WithoutClaimsValidation(), jwt.WithPaddingAllowed()),
		refusals: promauto.With(options.Metrics).NewCounterVec(prometheus.CounterOpts{
			Name: "belfry_token_refusals_total",
			Help: "Client tokens that were refused, by the error's reason.",
		}, []string{"reason"}),
		fetches: promauto.With(options.Metrics).NewCounterVec(prometheus.CounterOpts{
			Name: "belfry_jwks_fetches_total",
			Help: "Fetches of an identity provider's keys, by app and outcome (ok or error).",
		}, []string{"app", "outcome"}),
	}
	a.current.Store(&appSet{})
	if err := a.Reload(apps); err != nil {
		return nil, err
	}
	return a, nil
}

// Reload replaces the apps in one step. After an error, nothing has changed.
func (a *Authenticator) Reload(apps map[string]*config.App) error {
	next := &appSet{byName: make(map[string]*app, len(apps)), byAPIKey: map[[sha256.Size]byte]*Key{}}
	for _, name := range slices.Sorted(maps.Keys(apps)) {
		if err := next.add(name, apps[name]); err != nil {
			return fmt.Errorf("app %s: %w", name, err)
		}
	}
	previous := a.current.Load()
	for name, known := range next.byName {
		if earlier := previous.byName[name]; earlier != nil && earlier.JWT.JWKSURL == known.JWT.JWKSURL {
			known.provider = earlier.provider // It may be down, so its keys are kept.
		} else if known.JWT.JWKSURL != "" {
			known.provider = followKeySet(known.JWT.JWKSURL, a.options.Transport,
				a.options.Logger.With("app", name), a.fetches.MustCurryWith(prometheus.Labels{"app": name}))
		}
	}
	a.current.Store(next)
	previous.stopProvidersNotIn(next)
	return nil
}

func (s *appSet) stopProvidersNotIn(next *appSet) {
	for name, known := range s.byName {
		if later := next.byName[name]; known.provider != nil && (later == nil || later.provider != known.provider) {
			known.provider.tasks.Stop()
		}
	}
}

func (s *appSet) add(name string, settings *config.App) error {
	added := &app{App: settings}
	for i, key := range settings.APIKeys {
		digest := sha256.Sum256([]byte(key))
		if other, taken := s.byAPIKey[digest]; taken && other.App != settings {
			return fmt.Errorf("shares an API key with app %s", other.App.Name)
		}
		s.byAPIKey[digest] = &Key{App: settings, Grant: settings.Grant(i)}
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
	if settings.JWT.Cookie != "" {
		s.withCookie = append(s.withCookie, settings)
	}
	s.byName[name] = added
	return nil
}

// Close stops the background work. It is safe to repeat.
func (a *Authenticator) Close() { a.current.Load().stopProvidersNotIn(&appSet{}) }

// CookieApps returns the apps that take a token from a cookie, in order of name.
// The caller must not change the list.
func (a *Authenticator) CookieApps() []*config.App { return a.current.Load().withCookie }

// Key returns what is known of an API key, or nil. Only digests are compared, so
// the time that it takes tells nothing about any key.
func (a *Authenticator) Key(key string) *Key {
	if key == "" {
		return nil
	}
	return a.current.Load().byAPIKey[sha256.Sum256([]byte(key))]
}

// APIKey returns the app that has the key, whatever the key's scopes.
func (a *Authenticator) APIKey(key string) (*config.App, bool) {
	if known := a.Key(key); known != nil {
		return known.App, true
	}
	return nil, false
}
