package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"github.com/belfry-gateway/belfry/idl"
	"github.com/belfry-gateway/belfry/internal/testkit/testclient"
)

var definition = sync.OnceValues(func() (*openapi3.T, error) {
	openapi3filter.RegisterBodyDecoder("application/x-ndjson", openapi3filter.PlainBodyDecoder)
	openapi3filter.RegisterBodyDecoder("text/html", openapi3filter.PlainBodyDecoder)
	loader := openapi3.NewLoader()
	spec, err := loader.LoadFromData(idl.OpenAPI)
	if err != nil {
		return nil, err
	}
	return spec, spec.Validate(loader.Context)
})

// conformsToDefinition checks a reply of any route that the definition has.
func conformsToDefinition(t *testing.T, request *http.Request, got answer) {
	t.Helper()
	spec, err := definition()
	must(t, err)
	path := request.URL.Path
	if parts := strings.Split(path, "/"); spec.Paths.Value(path) == nil && len(parts) > 3 {
		parts[3] = "{}"
		path = strings.Join(parts, "/")
	}
	item := spec.Paths.Find(path)
	if item == nil || item.GetOperation(request.Method) == nil {
		return
	}
	route := &routers.Route{Spec: spec, PathItem: item, Method: request.Method, Operation: item.GetOperation(request.Method)}
	must(t, openapi3filter.ValidateResponse(t.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{Request: request, Route: route},
		Status:                 got.StatusCode,
		Header:                 got.Header,
		Body:                   io.NopCloser(strings.NewReader(got.body)),
		Options:                &openapi3filter.Options{IncludeResponseStatus: true},
	}))
}

// awaitDefined is await, and checks the frame against the definition.
func (d *deployment) awaitDefined(t *testing.T, stream *testclient.Stream, kind string) testclient.Frame {
	t.Helper()
	frame := d.await(t, stream, kind)
	expectDefined(t, frame)
	return frame
}

func expectDefined(t *testing.T, frame testclient.Frame) {
	t.Helper()
	spec, err := definition()
	must(t, err)
	var decoded any
	must(t, json.Unmarshal([]byte(frame.Raw), &decoded))
	must(t, spec.Components.Schemas["Frame"].Value.VisitJSON(decoded))
}
