package handler

import "github.com/belfry-gateway/belfry/internal/errs"

const (
	defaultPageSize = 50
	maxPageSize     = 200
)

func orZero[T any](optional *T) (value T) {
	if optional != nil {
		value = *optional
	}
	return value
}

func pageSize(limit *int, usual, most int) (int, error) {
	switch {
	case limit == nil:
		return usual, nil
	case *limit < 1 || *limit > most:
		return 0, errs.InvalidField.Field("limit", "must be from 1 to %d, not %d", most, *limit)
	}
	return *limit, nil
}

func refusePage() error {
	return errs.InvalidField.Field("page", "must be the `next` of an earlier reply")
}
