package inboxtest

import (
	"context"
	"slices"
	"sync"
)

// attempts records the calls that a store makes to the outside.
type attempts[Call, Result any] struct {
	mu    sync.Mutex
	calls []Call
}

// record answers with the zero Result if there is no function to ask.
func (a *attempts[Call, Result]) record(ctx context.Context, call Call, answer func(context.Context, Call) Result) (result Result) {
	a.mu.Lock()
	a.calls = append(a.calls, call)
	a.mu.Unlock()
	if answer == nil {
		return result
	}
	return answer(ctx, call)
}

func (a *attempts[Call, Result]) seen() []Call {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.calls)
}
