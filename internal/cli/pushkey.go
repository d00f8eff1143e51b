package cli

import (
	"cmp"
	"fmt"

	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/internal/pushkey"
)

const (
	// pushKeyFile outlives the process, since a new key would end every browser's subscription.
	pushKeyFile = "push.json"
	// devPushSubject is not at localhost, which Safari's push service refuses.
	devPushSubject = "mailto:dev@example.com"
)

type pushKeyCommand struct{}

func (pushKeyCommand) Help() string {
	return "Set it as push.private_key or BELFRY_PUSH_PRIVATE_KEY, and keep it: a browser's subscription works with one key only. " +
		"The gateway gives browsers the public key itself."
}

func (pushKeyCommand) Run(system *System) error {
	key, err := pushkey.Generate()
	if err != nil {
		return err
	}
	return system.printf("%s", key)
}

// lendPushKey gives the directory's own key to the apps that have none.
func (d devDir) lendPushKey(apps map[string]*config.App) error {
	var saved struct {
		PrivateKey string `json:"private_key"`
	}
	found, err := d.read(pushKeyFile, &saved)
	if err == nil && !found {
		if saved.PrivateKey, err = pushkey.Generate(); err == nil {
			err = d.write(pushKeyFile, saved)
		}
	}
	if err != nil {
		return err
	}
	if _, _, err := pushkey.Parse(saved.PrivateKey); err != nil {
		return fmt.Errorf("the key in %s %w; delete the file to get a new one", d.path(pushKeyFile), err)
	}
	for _, app := range apps {
		app.Push.PrivateKey = cmp.Or(app.Push.PrivateKey, saved.PrivateKey)
		app.Push.Subject = cmp.Or(app.Push.Subject, devPushSubject)
	}
	return nil
}
