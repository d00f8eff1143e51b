package middleware

import (
	"net/http"
	"slices"
	"strings"

	"github.com/cloudwego/hertz/pkg/route"

	router "github.com/belfry-gateway/belfry/router_gen"
)

// methodsOf adds HEAD to a probe, since `wget --spider` and many monitors send it.
func methodsOf(r *router.Route) []string {
	if r.Name == router.Livez || r.Name == router.Readyz {
		return []string{r.Method, http.MethodHead}
	}
	return []string{r.Method}
}

// allowedMethods returns the Allow header for a path.
func allowedMethods(routes route.RoutesInfo, path string) string {
	var methods []string
	segments := strings.Split(path, "/")
	for _, r := range routes {
		if slices.EqualFunc(strings.Split(r.Path, "/"), segments, segmentMatches) {
			methods = append(methods, r.Method)
		}
	}
	slices.Sort(methods)
	return strings.Join(slices.Compact(methods), ", ")
}

func segmentMatches(pattern, segment string) bool {
	return pattern == segment || strings.HasPrefix(pattern, ":")
}
