package middleware

import (
	"fmt"
	"slices"
	"strings"

	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/internal/errs"
	router "github.com/belfry-gateway/belfry/router_gen"
)

// takesNoKey reports a route on which an API key opens nothing.
func takesNoKey(route *router.Route) bool {
	return route.Tag == tagStream || route.Tag == tagLink || route.Tag == tagProbe
}

// checkScopes finds a route whose x-scopes the API's definition has left out or misspelled.
func checkScopes(routes []*router.Route) error {
	unknown := func(scope string) bool { return !slices.Contains(config.Scopes(), scope) }
	for _, route := range routes {
		if !takesNoKey(route) && len(route.Scopes) == 0 || slices.ContainsFunc(route.Scopes, unknown) {
			return fmt.Errorf("the route %s needs x-scopes from %v, and has %v", route.Name, config.Scopes(), route.Scopes)
		}
	}
	return nil
}

// authorize is the one place where a key's scopes meet a route's.
func authorize(call *Call) error {
	if call.Key.Allows(call.Route.Scopes...) {
		return nil
	}
	return errs.ScopeMissing.New("this route needs the scope %s, and the API key %q has only %s",
		strings.Join(call.Route.Scopes, " or "), call.Key.Name, strings.Join(call.Key.Scopes, " and "))
}

// manages reports a backend's call of a route that only the scope manage opens.
func (c *Call) manages() bool {
	return c.Key != nil && len(c.Route.Scopes) == 1 && c.Route.Scopes[0] == config.ScopeManage
}

// ReadOnly reports a key that may change nothing, not even by creating an empty inbox.
func (c *Call) ReadOnly() bool {
	return c.Key != nil && !c.Key.Allows(config.ScopePublish, config.ScopeManage)
}
