package event

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/belfry-gateway/belfry/biz/document"
	"github.com/belfry-gateway/belfry/internal/errs"
)

const (
	maxActions    = 3
	actorExample  = `{"id": "42", "name": "Ana"}`
	actionExample = `{"id": "accept", "label": "Accept"}`
)

// display is the JSON of the members of inbox.Content.Display, each nil if absent.
// It is part of the fingerprint, so equal values must always get the same bytes.
type display struct{ actor, actions []byte }

func (d display) encode() []byte {
	var members object
	members.add("actor", d.actor)
	members.add("actions", d.actions)
	return members.close()
}

// object is a JSON object that is still open. It leaves out empty members.
type object []byte

func (o *object) add(name string, value []byte) {
	if len(value) == 0 {
		return
	}
	opening := `,"`
	if len(*o) == 0 {
		opening = `{"`
	}
	*o = slices.Concat(*o, []byte(opening+name+`":`), value)
}

func (o *object) addText(name, text string) {
	if text != "" {
		quoted, _ := jsontext.AppendQuote(nil, text) // it was read as valid UTF-8
		o.add(name, quoted)
	}
}

// close returns nil for an object without members.
func (o *object) close() []byte {
	if len(*o) == 0 {
		return nil
	}
	return append(*o, '}')
}

func (e *Event) readActor(value document.Value, options *Options) ([]byte, error) {
	members, err := value.Members("actor", actorExample)
	if err != nil {
		return nil, err
	}
	var id, name, avatarURL string
	for _, member := range members {
		switch field := "actor." + member.Name; member.Name {
		case "id":
			if id, err = member.Value.Label(field); id != "" {
				err = document.CheckName(field, id)
			}
		case "name":
			name, err = member.Value.Text(field)
		case "avatar_url":
			avatarURL, err = member.Value.Text(field)
		default:
			err = e.unknownWithin("actor", member, options, "id, name, avatar_url")
		}
		if err != nil {
			return nil, err
		}
	}
	var actor object
	actor.addText("id", id)
	actor.addText("name", name)
	actor.addText("avatar_url", avatarURL)
	return actor.close(), nil
}

func (e *Event) readActions(value document.Value, options *Options) ([]byte, error) {
	elements, count, err := value.ElementsUpTo("actions", "["+actionExample+"]", maxActions)
	if err != nil || count == 0 {
		return nil, err
	}
	if count > maxActions {
		return nil, errs.InvalidField.Field("actions", "must have at most %d actions, not %d", maxActions, count)
	}
	var ids []string
	list := []byte("[")
	for i, element := range elements {
		field := document.Index("actions", i)
		next, err := e.readAction(field, element, options)
		if err != nil {
			return nil, err
		}
		if slices.Contains(ids, next.id) {
			return nil, errs.InvalidField.Field(field+".id", "must differ from the other actions' ids, but %q repeats", errs.Excerpt(next.id))
		}
		ids = append(ids, next.id)
		list = append(append(list, next.encode()...), ',')
	}
	list[len(list)-1] = ']'
	return list, nil
}

type action struct{ id, label, url, style, done string }

func (a action) encode() []byte {
	var members object
	members.addText("id", a.id)
	members.addText("label", a.label)
	members.addText("url", a.url)
	members.addText("style", a.style)
	members.addText("done", a.done)
	return members.close()
}

func (e *Event) readAction(parent string, value document.Value, options *Options) (read action, err error) {
	members, err := value.Members(parent, actionExample)
	if err != nil {
		return read, err
	}
	for _, member := range members {
		switch field := parent + "." + member.Name; member.Name {
		case "id":
			read.id, err = member.Value.Name(field)
		case "label":
			read.label, err = member.Value.Text(field)
		case "url":
			read.url, err = member.Value.Text(field)
		case "style":
			if string(member.Value) != `""` {
				read.style, err = member.Value.Choice(field, "primary", "danger")
			}
		case "done":
			read.done, err = member.Value.Text(field)
		default:
			err = e.unknownWithin(parent, member, options, "id, label, url, style, done")
		}
		if err != nil {
			return read, err
		}
	}
	switch {
	case read.id == "":
		err = errs.MissingField.Field(parent+".id", "is required, as in %s", actionExample)
	case read.label == "":
		err = errs.MissingField.Field(parent+".label", "is required, as in %s", actionExample)
	}
	return read, err
}
