package document

import (
	"github.com/belfry-gateway/belfry/internal/errs"
)

// IsNull reports whether the value is null.
func (v Value) IsNull() bool { return v.kind() == 'n' }

// Entries visits an object whose names are data, or in which null has a meaning.
// Unlike Members, it keeps the names' case and the nulls. example shows a right one.
func (v Value) Entries(field, example string, visit func(name string, value Value) error) error {
	if v.kind() != '{' {
		return errs.InvalidField.Field(field, "must be an object, as in %s, not %s", example, v.describe())
	}
	return walk(v, func(quoted, value Value) error {
		name, err := quoted.Text(field)
		if err != nil {
			return err
		}
		return visit(name, value)
	})
}
