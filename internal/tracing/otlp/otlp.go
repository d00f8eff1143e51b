// Package otlp sends the process's spans to a collector, as the standard OTEL_ variables say.
package otlp

import (
	"context"
	"fmt"
	"log/slog"
	"os"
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
	if wanted, err := tracing.Wanted(os.Getenv); !wanted {
		if err != nil {
			log.Warn("check the settings", "detail", err.Error())
		}
		return func() {}, nil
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
		log.Warn("spans lack some of OTEL_RESOURCE_ATTRIBUTES", "error", err)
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
