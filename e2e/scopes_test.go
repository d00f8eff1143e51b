package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/belfry-gateway/belfry/internal/testkit/testenv"
)

func keyWith(scopes string) string { return "test-only-key-that-may-" + scopes }

var keyScopes = []string{"publish", "read", "manage", "publish,read", "publish,manage", "read,manage"}

// scopedKeys gives the main app a key for each of keyScopes, beside its plain one.
func scopedKeys() settings {
	keys := []any{mainApp.APIKey}
	for _, scopes := range keyScopes {
		keys = append(keys, map[string]string{"name": "may " + scopes, "key": keyWith(scopes), "scopes": scopes})
	}
	return settings{"apps.main.api_keys": keys}
}

// definedRoute is one operation of the API's definition.
type definedRoute struct {
	method, path, tag string
	query             []string
}

func definedRoutes(t *testing.T) (routes []definedRoute) {
	spec, err := definition()
	must(t, err)
	for path, item := range spec.Paths.Map() {
		for method, operation := range item.Operations() {
			route := definedRoute{method: method, path: strings.NewReplacer("{id}", "1", "{action}", "read").Replace(path), tag: operation.Tags[0]}
			for _, parameter := range operation.Parameters {
				if parameter.Value.In == "query" {
					route.query = append(route.query, parameter.Value.Name)
				}
			}
			routes = append(routes, route)
		}
	}
	return routes
}

// target names the tenant, the user and so on, wherever the route takes them.
func (r definedRoute) target(tenant, user string) string {
	query := url.Values{}
	for name, value := range map[string]string{"tenant": tenant, "user": user, "topic": "news", "id": "first"} {
		if slices.Contains(r.query, name) {
			query.Set(name, value)
		}
	}
	return r.path + "?" + query.Encode()
}

// opensWith is the manual's rule, which owes nothing to the definition's x-scopes.
func (r definedRoute) opensWith() (scopes []string) {
	if r.path == "/v1/key" {
		return []string{"publish", "read", "manage"}
	}
	if slices.Contains([]string{"/v1/events", "/v1/events/batch", "/v1/topics/members"}, r.path) {
		scopes = append(scopes, "publish")
	}
	if r.method == http.MethodGet {
		scopes = append(scopes, "read")
	}
	if scopes == nil {
		return []string{"manage"}
	}
	return scopes
}

func TestEveryRouteWithEveryScope(t *testing.T) {
	t.Parallel()
	d := startSingle(t, scopedKeys())
	var managed []string
	for _, route := range definedRoutes(t) {
		target := route.target("acme", "42")
		for _, scopes := range append(keyScopes, "publish,read,manage") {
			key, name := keyWith(scopes), "may "+scopes
			if strings.Count(scopes, ",") == 2 {
				key, name = mainApp.APIKey, "api_keys[0]"
			}
			id := fmt.Sprintf("%s:%s:%s", route.method, route.path, strings.ReplaceAll(scopes, ",", "+"))
			got := d.send(t, route.method, target, strings.NewReader("{}"), bearer(key), "X-Request-Id: "+id)
			opens := slices.ContainsFunc(route.opensWith(), func(scope string) bool { return strings.Contains(scopes, scope) })
			switch {
			case route.tag == "stream":
				got.expect(t, 401)
			case route.tag == "probe" || route.tag == "link":
				got.expect(t, d.send(t, route.method, target, strings.NewReader("{}")).StatusCode)
			case !opens:
				got.expectError(t, 403, "scope_missing", "")
				if route.method == http.MethodGet {
					d.sendHead(t, target, key).expect(t, 403)
				}
			case got.StatusCode == http.StatusUnauthorized, got.StatusCode == http.StatusForbidden, got.StatusCode >= 500, strings.Contains(got.body, "route_not_found"):
				t.Errorf("%s: got %d %s", id, got.StatusCode, got.body)
			case slices.Equal(route.opensWith(), []string{"manage"}):
				managed = append(managed, fmt.Sprintf(`"request_id":%q|"key":%q`, id, name))
			}
		}
	}

	lines := strings.Split(d.replica(0).Log(), "\n")
	for _, call := range managed {
		if !slices.ContainsFunc(lines, func(line string) bool { return contains(line, strings.Split(call, "|")...) == nil }) {
			t.Errorf("the log has no line with %s", call)
		}
	}
	if log := d.replica(0).Log(); len(managed) < 40 || strings.Contains(log, keyWith("")) || strings.Contains(log, mainApp.APIKey) {
		t.Errorf("%d calls managed, and the log must hold no key:\n%s", len(managed), d.replica(0).LogTail())
	}

	reader := bearer(keyWith("read"))
	d.send(t, "GET", "/v1/key", nil, reader).expect(t, 200, `"app":"main"`, `"name":"may read"`, `"scopes":["read"]`)
	d.reload(t, "reloaded the apps", "scopes: read\n", "scopes: publish\n")
	d.send(t, "GET", "/v1/stats", nil, reader).expectError(t, 403, "scope_missing", "")
	d.send(t, "POST", "/v1/events", strings.NewReader(`{"type":"t","users":[1]}`), reader).expect(t, 201)
}

func (d *deployment) sendHead(t *testing.T, target, key string) answer {
	t.Helper()
	return d.send(t, http.MethodHead, target, nil, bearer(key))
}

func TestAReadKeyChangesNothing(t *testing.T) {
	t.Parallel()
	database := testenv.PostgresURL(t)
	d := startCluster(t, 1, scopedKeys().With(settings{"postgres.url": database}))
	d.call(t, "POST", "/v1/events", `{"id":"first","type":"t","tenant":"acme","users":["42"]}`).expect(t, 201)
	db, err := pgx.Connect(d.ctx, database)
	must(t, err)
	defer db.Close(d.ctx)
	// The gateway's own work changes the two tables that are left out.
	contents := func() (all string) {
		must(t, db.QueryRow(d.ctx, `SELECT string_agg(query_to_xml('SELECT * FROM ' || tablename, true, true, '')::text, '' ORDER BY tablename)
			FROM pg_tables WHERE schemaname = current_schema() AND tablename LIKE 'belfry%' AND tablename NOT IN ('belfry_stats', 'belfry_commits')`).Scan(&all))
		return all
	}
	before := contents()
	must(t, contains(before, "main:4:acme:42"))
	for _, route := range definedRoutes(t) {
		for _, target := range []string{route.target("acme", "42"), route.target("acme", "stranger"), route.target("nowhere", "42")} {
			body := strings.NewReader(`{"up_to":"0000000000001"}`)
			if got := d.send(t, route.method, target, body, bearer(keyWith("read"))); route.method != http.MethodGet && got.StatusCode < 400 {
				t.Errorf("%s %s: got %d", route.method, target, got.StatusCode)
			}
		}
	}
	d.send(t, "GET", "/v1/inbox?user=stranger&peek=false", nil, bearer(keyWith("read"))).expect(t, 200)
	if after := contents(); after != before {
		t.Fatalf("the tables held\n%s\nand now hold\n%s", before, after)
	}
}
