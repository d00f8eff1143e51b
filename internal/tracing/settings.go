package tracing

import (
	"fmt"
	"net/url"
	"strings"
)

// Wanted reports whether the variables ask for tracing, in a way that can be obeyed. Its error
// is only a warning, since a platform may set them for every program that it runs.
// Given an endpoint that it cannot use, the exporter would send to localhost instead.
func Wanted(getenv func(string) string) (bool, error) {
	setting := func(suffix string) (name, value string) {
		for _, name = range []string{"OTEL_EXPORTER_OTLP_TRACES_" + suffix, "OTEL_EXPORTER_OTLP_" + suffix} {
			if value = strings.TrimSpace(getenv(name)); value != "" {
				break
			}
		}
		return name, value
	}
	is := func(name, value string) bool { return strings.EqualFold(strings.TrimSpace(getenv(name)), value) }

	name, endpoint := setting("ENDPOINT")
	if endpoint == "" || is("OTEL_SDK_DISABLED", "true") || is("OTEL_TRACES_EXPORTER", "none") {
		return false, nil
	}
	if parsed, err := url.Parse(endpoint); err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return false, fmt.Errorf("tracing is off: %s must be an http or https URL, such as http://collector:4318", name)
	}
	if name, protocol := setting("PROTOCOL"); strings.EqualFold(protocol, "grpc") {
		return false, fmt.Errorf("tracing is off: %s is grpc, but Belfry exports over HTTP: use http/protobuf and the collector's HTTP port, usually 4318", name)
	}
	return true, nil
}
