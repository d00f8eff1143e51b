package handler

import (
	"bytes"
	"context"

	"github.com/cloudwego/hertz/pkg/app"

	"github.com/belfry-gateway/belfry/biz/event"
)

// The CloudEvents HTTP binding.
const (
	structuredType  = "application/cloudevents"
	batchType       = "application/cloudevents-batch"
	attributePrefix = "ce-"
)

func hasPrefix(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && bytes.EqualFold(text[:len(prefix)], []byte(prefix))
}

// isBinary also takes a subject without its specversion, which is then refused:
// reading the body as the event could notify someone else.
func isBinary(c *app.RequestContext) bool {
	return (len(c.GetHeader("Ce-Specversion")) > 0 || len(c.GetHeader("Ce-Subject")) > 0) && !hasPrefix(c.ContentType(), structuredType)
}

// readEvent returns the request's body or, in binary mode, its CloudEvent as JSON.
func (api *API) readEvent(ctx context.Context, c *app.RequestContext) ([]byte, error) {
	body, err := api.readBody(ctx, c)
	if err != nil || !isBinary(c) {
		return body, err
	}
	binary := event.Binary{ContentType: string(c.ContentType()), Data: body}
	c.Request.Header.VisitAll(func(name, value []byte) {
		if hasPrefix(name, attributePrefix) {
			binary.Attributes = append(binary.Attributes, event.Attribute{Name: string(name[len(attributePrefix):]), Value: event.UnescapeAttribute(string(value))})
		}
	})
	return binary.Structured(api.Limits)
}
