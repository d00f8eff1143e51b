package cli

import (
	"encoding/json"
	"strings"

	belfry "github.com/belfry-gateway/belfry/sdk/go"
)

// displayFlags set an event's actor and actions.
type displayFlags struct {
	Actor       string   `placeholder:"ID" help:"The user who caused the event."`
	ActorName   string   `placeholder:"TEXT" help:"That user's name."`
	ActorAvatar string   `placeholder:"URL" help:"That user's picture."`
	Actions     []string `name:"action" sep:"none" placeholder:"ID=LABEL" help:"A button, as in accept=Accept, or its whole JSON; repeat it for up to three."`
}

func (f displayFlags) actor() belfry.Actor {
	return belfry.Actor{ID: f.Actor, Name: f.ActorName, AvatarURL: f.ActorAvatar}
}

func (f displayFlags) actions() (actions []belfry.ItemAction, err error) {
	for _, text := range f.Actions {
		var action belfry.ItemAction
		if strings.HasPrefix(strings.TrimSpace(text), "{") {
			decoder := json.NewDecoder(strings.NewReader(text))
			decoder.DisallowUnknownFields()
			if err := decoder.Decode(&action); err != nil {
				return nil, usagef("--action is not the JSON of an action: %v", err)
			}
		} else if action.ID, action.Label, _ = strings.Cut(text, "="); action.ID == "" || action.Label == "" {
			return nil, usagef(`--action must be an id and a label, as in accept=Accept, or JSON, as in '{"id":"accept","label":"Accept","style":"primary"}'`)
		}
		actions = append(actions, action)
	}
	return actions, nil
}
