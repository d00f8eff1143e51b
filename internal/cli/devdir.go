package cli

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/belfry-gateway/belfry/internal/config"
)

const (
	// credentialsFile holds what was generated, and outlives the process.
	credentialsFile = "credentials.json"
	// runningFile holds what is in effect, and is removed at exit, because that
	// may be secrets from the environment.
	runningFile = "running.json"
)

// devDir is the data directory of `belfry dev`, where other commands find it.
type devDir string

type credentials struct {
	APIKey    string `json:"api_key"`
	JWTSecret string `json:"jwt_secret"`
}

// running is how to call a `belfry dev`.
type running struct {
	credentials
	URL           string `json:"url"`
	App           string `json:"app"`
	Issuer        string `json:"issuer,omitempty"`
	Audience      string `json:"audience,omitempty"`
	AudienceClaim string `json:"audience_claim"`
	UserClaim     string `json:"user_claim"`
	TenantClaim   string `json:"tenant_claim"`
	NeedsTenant   bool   `json:"require_tenant,omitempty"`
}

func (c credentials) complete(app *config.App) {
	if len(app.APIKeys) == 0 {
		app.APIKeys = []string{c.APIKey}
	}
	if len(app.JWT.Secrets) == 0 {
		app.JWT.Secrets = []string{c.JWTSecret}
	}
}

func (d devDir) ensureCredentials() (credentials, error) {
	var saved credentials
	found, err := d.read(credentialsFile, &saved)
	if err != nil || saved.APIKey != "" && saved.JWTSecret != "" {
		return saved, err
	}
	if found {
		return saved, fmt.Errorf("%s lacks api_key or jwt_secret; delete it to get new credentials", d.path(credentialsFile))
	}
	if err := d.create(); err != nil {
		return saved, fmt.Errorf("creating the data directory: %w", err)
	}
	saved = credentials{APIKey: "dev_" + strings.ToLower(rand.Text()), JWTSecret: strings.ToLower(rand.Text() + rand.Text())}
	return saved, d.write(credentialsFile, saved)
}

// create makes the directory, and keeps it out of whatever repository it is in.
func (d devDir) create() error {
	if _, err := os.Stat(string(d)); err == nil {
		return nil
	}
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return err
	}
	return os.WriteFile(d.path(".gitignore"), []byte("*\n"), 0o600)
}

func (d devDir) announce(url string, app *config.App) error {
	return d.write(runningFile, running{
		credentials: credentials{APIKey: app.BroadestKey(), JWTSecret: app.JWT.Secrets[0]},
		URL:         url, App: app.Name, Issuer: app.JWT.Issuer, Audience: app.JWT.Audience,
		AudienceClaim: app.JWT.AudienceClaim, UserClaim: app.JWT.UserClaim, TenantClaim: app.JWT.TenantClaim, NeedsTenant: app.RequireTenant,
	})
}

func (d devDir) withdraw() error {
	if err := os.Remove(d.path(runningFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// find returns the app of the `belfry dev` that uses this directory, or nil. The
// URL is empty if it is not running.
func (d devDir) find() (app *config.App, url string, err error) {
	app = config.NewApp(config.DefaultApp)
	dev := running{App: app.Name, AudienceClaim: app.JWT.AudienceClaim, UserClaim: app.JWT.UserClaim, TenantClaim: app.JWT.TenantClaim}
	found, err := d.read(runningFile, &dev)
	if err == nil && !found {
		found, err = d.read(credentialsFile, &dev.credentials)
	}
	if err != nil || !found {
		return nil, "", err
	}
	app.Name, app.RequireTenant = dev.App, dev.NeedsTenant
	app.JWT = config.JWT{
		Issuer: dev.Issuer, Audience: dev.Audience,
		AudienceClaim: dev.AudienceClaim, UserClaim: dev.UserClaim, TenantClaim: dev.TenantClaim,
	}
	dev.complete(app)
	return app, dev.URL, nil
}

func (d devDir) path(name string) string { return filepath.Join(string(d), name) }

func (d devDir) read(name string, into any) (found bool, err error) {
	content, err := os.ReadFile(d.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	if json.Unmarshal(content, into) != nil {
		return true, fmt.Errorf("%s is damaged; delete it and start `belfry dev` again", d.path(name))
	}
	return true, nil
}

// write replaces a file in one step. Only its owner can read it.
func (d devDir) write(name string, value any) error {
	file, err := os.CreateTemp(string(d), name+".*")
	if err != nil {
		return err
	}
	encoder := json.NewEncoder(file)
	encoder.SetIndent("", "  ")
	if err := errors.Join(encoder.Encode(value), file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return os.Rename(file.Name(), d.path(name))
}
