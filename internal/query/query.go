// Package query binds query parameters to the fields of the generated models.
package query

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/cloudwego/hertz/pkg/protocol"

	"github.com/belfry-gateway/belfry/internal/errs"
)

// Bind sets a field from the named parameter. The field is a string, an int, a bool or
// a slice of strings if the parameter is required, else a pointer to one.
func Bind(args *protocol.Args, name string, field any) error {
	values := args.PeekAll(name)
	target := reflect.ValueOf(field).Elem()
	optional := target.Kind() == reflect.Pointer
	if len(values) == 0 {
		if optional {
			return nil
		}
		return errs.MissingField.Field(name, "is required, as in ?%s=...", name)
	}
	if slices.ContainsFunc(values, func(value []byte) bool { return !utf8.Valid(value) }) {
		return errs.InvalidField.Field(name, "must be valid UTF-8")
	}
	if optional {
		target.Set(reflect.New(target.Type().Elem()))
		target = target.Elem()
	}
	if target.Kind() == reflect.Slice {
		for _, value := range values {
			target.Set(reflect.Append(target, reflect.ValueOf(string(value))))
		}
		return nil
	}
	if len(values) > 1 {
		return errs.InvalidField.Field(name, "must be given once, not %d times", len(values))
	}
	return set(target, name, string(values[0]))
}

func set(target reflect.Value, name, value string) error {
	switch target.Kind() {
	case reflect.String:
		target.SetString(value)
	case reflect.Int:
		number, err := strconv.Atoi(value)
		if err != nil {
			return errs.InvalidField.Field(name, "must be a whole number, as in ?%s=20", name)
		}
		target.SetInt(int64(number))
	case reflect.Bool:
		flag, err := strconv.ParseBool(value)
		if err != nil {
			return errs.InvalidField.Field(name, "must be true or false, as in ?%s=true", name)
		}
		target.SetBool(flag)
	default:
		return fmt.Errorf("cannot bind parameter %s to a %s", name, target.Type())
	}
	return nil
}

// Header returns a copy of a header's value, or nil if it is empty.
func Header(value []byte) *string {
	if len(value) == 0 {
		return nil
	}
	return new(string(value))
}

// RefuseUnknown names the first parameter that is not a known one.
func RefuseUnknown(args *protocol.Args, known []string) (err error) {
	args.VisitAll(func(name, _ []byte) {
		if err != nil || slices.Contains(known, string(name)) {
			return
		}
		hint := "this route takes none"
		if len(known) > 0 {
			hint = "this route takes " + strings.Join(known, ", ")
		}
		err = errs.UnknownField.Field(errs.Excerpt(string(name)), "is not a known query parameter; %s", hint)
	})
	return err
}
