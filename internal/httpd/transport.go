package httpd

import (
	"context"

	"github.com/cloudwego/hertz/pkg/common/config"
	"github.com/cloudwego/hertz/pkg/network"
	"github.com/cloudwego/hertz/pkg/network/standard"

	"github.com/belfry-gateway/belfry/internal/routine"
)

// transport ends each connection, and confines a panic to it.
type transport struct{ network.Transporter }

func newTransport(options *config.Options) network.Transporter {
	return transport{standard.NewTransporter(options)}
}

func (t transport) ListenAndServe(serve network.OnData) error {
	return t.Transporter.ListenAndServe(func(ctx context.Context, buffered any) error {
		conn := connOf(ctx)
		defer conn.end()
		defer conn.survivePanic()
		return serve(ctx, buffered)
	})
}

func (c *conn) survivePanic() {
	switch cause := recover(); {
	case cause == nil:
	case c.routed.Load():
		routine.Report(c.listener.options.Logger, "http connection", cause)
	default:
		// Hertz's parser panics on some malformed requests, such as one with "Trailer: ,".
		c.refuse(malformedRequest())
	}
}
