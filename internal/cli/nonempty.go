package cli

import (
	"errors"
	"slices"
)

var errEmpty = errors.New("must not be empty")

// nonEmpty is a flag that may be absent but not empty, so that an unset shell
// variable cannot mean the default tenant, or widen a deletion to every letter.
type nonEmpty string

func (v nonEmpty) Validate() error {
	if v == "" {
		return errEmpty
	}
	return nil
}

// nonEmptyList is the same for a flag that repeats.
type nonEmptyList []string

func (l nonEmptyList) Validate() error {
	if slices.Contains(l, "") {
		return errEmpty
	}
	return nil
}
