package event

import (
	"slices"

	"github.com/belfry-gateway/belfry/biz/document"
	"github.com/belfry-gateway/belfry/internal/errs"
)

const (
	maxExcept = 1000
	// maxGroupTitleBytes is small because the title is filled in for each recipient.
	maxGroupTitleBytes = 1024
)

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
		if e.Except, err = readExcept(value); err != nil && listsAUser(value) {
			e.exceptErr = err
		}
	case "escalate":
		e.Steps, err = e.readSteps(value, options)
	case "group_title":
		e.GroupTitle, err = readGroupTitle(value)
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

func listsAUser(value document.Value) bool {
	elements, _, _ := value.ElementsUpTo("except", "", maxExcept) // What is no array has none.
	return slices.ContainsFunc(elements, func(element document.Value) bool {
		_, err := element.Name("except")
		return err == nil
	})
}

func readGroupTitle(value document.Value) (string, error) {
	title, err := value.Text("group_title")
	if len(title) > maxGroupTitleBytes {
		return "", errs.InvalidField.Field("group_title", "must be at most %d bytes", maxGroupTitleBytes)
	}
	return title, err
}

// settleOptional refuses the optional fields that the others leave no use for,
// or drops them as readOptional would.
func (e *Event) settleOptional(lenient bool) error {
	// Ignoring a faulty list would send the event to the very users whom it leaves out.
	if e.exceptErr != nil && e.Users == nil {
		return e.exceptErr
	}
	e.exceptErr = nil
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
