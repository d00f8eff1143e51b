package handler

import (
	"context"

	"github.com/belfry-gateway/belfry/biz/event"
	"github.com/belfry-gateway/belfry/biz/middleware"
	"github.com/belfry-gateway/belfry/internal/errs"
	"github.com/belfry-gateway/belfry/internal/identity"
)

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

func namedTenant(ctx context.Context, name *string) (identity.Tenant, error) {
	return event.Tenant(middleware.CallOf(ctx).App, name)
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
