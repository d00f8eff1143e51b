// Package otlp sends the process's spans to a collector, as the standard OTEL_ variables say.
package otlp

import (
	"context"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"strings"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"golang.org/x/time/rate"

	"github.com/belfry-gateway/belfry/internal/tracing"
)

const (
	// lastExport bounds how long a collector that is away holds up a stop.
	lastExport      = 2 * time.Second
	warningInterval = time.Minute
)

// Start turns tracing on if the environment names an endpoint. stop sends the last spans.
func Start(ctx context.Context, version string, log *slog.Logger) (stop func(), err error) {
	if wanted, err := Wanted(os.Getenv); !wanted {
		return func() {}, err
	}
	warnings := &rate.Sometimes{Interval: warningInterval}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) {
		warnings.Do(func() { log.Warn("tracing failed, so spans may be lost", "error", err) })
	}))
	exporter, err := otlptracehttp.New(ctx)
	if err != nil {
		return nil, fmt.Errorf("start tracing: %w", err)
	}
	// Later options win, so OTEL_SERVICE_NAME replaces the name.
	service, err := resource.New(ctx, resource.WithTelemetrySDK(), resource.WithHost(),
		resource.WithAttributes(attribute.String("service.name", "belfry"), attribute.String("service.version", version)),
		resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	provider := sdk.NewTracerProvider(sdk.WithBatcher(exporter), sdk.WithResource(service))
	tracing.Use(provider)
	log.Info("tracing is on")
	return func() {
		tracing.Use(nil)
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastExport)
		defer cancel()
		if err := provider.Shutdown(ctx); err != nil {
			log.Warn("the last spans were not exported", "error", err)
		}
	}, nil
}

// Wanted reports whether the variables ask for tracing, in a way that can be obeyed.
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
		return false, fmt.Errorf("%s must be an http or https URL, such as http://collector:4318", name)
	}
	if name, protocol := setting("PROTOCOL"); strings.EqualFold(protocol, "grpc") {
		return false, fmt.Errorf("%s is grpc, but Belfry exports over HTTP: use http/protobuf and the collector's HTTP port, usually 4318", name)
	}
	return true, nil
}
