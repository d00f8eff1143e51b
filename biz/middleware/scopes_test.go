package middleware

import (
	"strings"
	"testing"

	router "github.com/belfry-gateway/belfry/router_gen"
)

func TestARouteWithoutScopesStopsTheStart(t *testing.T) {
	if err := checkScopes(router.Routes()); err != nil {
		t.Fatal(err)
	}
	for _, route := range []router.Route{
		{Tag: tagBackend}, {Tag: tagInbox}, {Tag: tagApp}, {Tag: "a new tag"}, {Tag: tagBackend, Scopes: []string{"read", "raed"}},
	} {
		route.Name = "Newcomer"
		if err := checkScopes(append(router.Routes(), &route)); err == nil || !strings.Contains(err.Error(), "Newcomer needs x-scopes") {
			t.Errorf("%+v: got %v", route, err)
		}
	}
}
