package event

import (
	"github.com/belfry-gateway/belfry/biz/document"
	"github.com/belfry-gateway/belfry/internal/errs"
)

const maxExcept = 1000

// readOptional reads a field whose name a source's messages may already use for
// something else. A lenient parse therefore treats a wrong one as unknown.
func (e *Event) readOptional(field string, value document.Value, options *Options) (err error) {
	unknownBefore := e.UnknownFields
	switch field {
	case "actor":
		e.display.actor, err = e.readActor(value, options)
	case "actions":
		e.display.actions, err = e.readActions(value, options)
	case "except":
		e.Except, err = readExcept(value)
	case "group_title":
		e.GroupTitle, err = value.Text(field)
	}
	if err != nil && options.Lenient {
		e.UnknownFields = unknownBefore + 1
		return nil
	}
	return err
}

func readExcept(value document.Value) ([]string, error) {
	users, err := value.NamesUpTo("except", maxExcept)
	if len(users) > maxExcept {
		return nil, errs.InvalidField.Field("except", "must have at most %d users", maxExcept)
	}
	return users, err
}

// settleOptional refuses the optional fields that the others leave no use for,
// or drops them as readOptional would.
func (e *Event) settleOptional(lenient bool) error {
	if len(e.Except) > 0 && e.Users != nil {
		if !lenient {
			return errs.InvalidField.Field("except", "needs topic or everyone, and cannot be combined with users")
		}
		e.Except = nil
		e.UnknownFields++
	}
	if e.GroupTitle != "" && e.Key == "" {
		if !lenient {
			return errs.InvalidField.Field("group_title", `needs a key that names the group, as in "key": "thread/7"`)
		}
		e.GroupTitle = ""
		e.UnknownFields++
	}
	e.Display, e.display = e.display.encode(), display{}
	return nil
}
