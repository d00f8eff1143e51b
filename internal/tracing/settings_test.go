package tracing

import (
	"strings"
	"testing"
)

func TestWhichVariablesTurnTracingOn(t *testing.T) {
	const endpoint = "OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:1 "
	for environment, want := range map[string]string{
		"":                         "off",
		"OTEL_SERVICE_NAME=belfry": "off",
		endpoint:                   "on",
		"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=https://127.0.0.1:1/v1/traces": "on",
		endpoint + "OTEL_SDK_DISABLED=TRUE":                                "off",
		endpoint + "OTEL_TRACES_EXPORTER=none":                             "off",
		endpoint + "OTEL_EXPORTER_OTLP_PROTOCOL=grpc":                      "OTEL_EXPORTER_OTLP_PROTOCOL is grpc",
		"OTEL_EXPORTER_OTLP_ENDPOINT=collector:4318":                       "OTEL_EXPORTER_OTLP_ENDPOINT must be",
		endpoint + "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=/v1/traces":         "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT must be",

		endpoint + "OTEL_EXPORTER_OTLP_PROTOCOL=grpc OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=http/protobuf": "on",
	} {
		variables := map[string]string{}
		for pair := range strings.FieldsSeq(environment) {
			name, value, _ := strings.Cut(pair, "=")
			variables[name] = value
		}
		got := "off"
		if wanted, err := Wanted(func(name string) string { return variables[name] }); err != nil {
			got = err.Error()
		} else if wanted {
			got = "on"
		}
		if !strings.HasPrefix(strings.TrimPrefix(got, "tracing is off: "), want) {
			t.Errorf("%s: got %q, want %q", environment, got, want)
		}
	}
}
