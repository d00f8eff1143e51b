package translate

import (
	"context"
	"encoding/json"
	"unicode/utf8"

	"github.com/belfry-gateway/belfry/biz/document"
	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/internal/errs"
	"github.com/belfry-gateway/belfry/internal/jqmap"
)

func (t *Translator) mapEach(ctx context.Context, app *config.App, messages []Message, yield func(Result, error) bool) {
	// A map may make a small event of a large message.
	roomy := *t.limits
	roomy.EventBytes = roomy.RequestBytes
	refusals, inputs := make([]error, len(messages)), make([]jqmap.Input, 0, len(messages))
	for i := range messages {
		var input jqmap.Input
		if input, refusals[i] = inputOf(&messages[i], &roomy); refusals[i] == nil {
			inputs = append(inputs, input)
		}
	}

	var outputs []jqmap.Output
	for i := range messages {
		result := Result{Err: refusals[i]}
		if result.Err == nil {
			if len(outputs) == 0 {
				var err error
				if outputs, err = t.jq.Run(ctx, inputs); err != nil {
					yield(Result{}, err)
					return
				}
				inputs = inputs[len(outputs):]
			}
			result, outputs = t.parseOutput(app, &messages[i], outputs[0]), outputs[1:]
		}
		if !yield(result, nil) {
			return
		}
	}
}

func inputOf(message *Message, limits *config.Limits) (jqmap.Input, error) {
	content, err := contentOf(message, limits)
	switch content = document.Trim(content); {
	case err != nil:
	case message.Tombstone && len(content) == 0:
		content = []byte("null")
	case !json.Valid(content):
		// The validator says where and why.
		if _, err = document.Object(content); err == nil {
			err = errs.MalformedJSON.New("the message is not JSON")
		}
	case !utf8.Valid(content):
		err = errs.MalformedJSON.New("the message is not valid UTF-8")
	}
	return jqmap.Input{JSON: content, Key: message.Key, Subject: message.Subject, Headers: message.Headers}, err
}

func (t *Translator) parseOutput(app *config.App, message *Message, output jqmap.Output) Result {
	if output.Failure != "" {
		return Result{Err: errs.MapFailed.New("the map failed: %s", output.Failure)}
	}
	result := t.parseAll(app, message, output.Objects)
	if result.Err != nil {
		// A map that gives an invalid event may be wrong about its tenant too, which would hide the letter from an erasure.
		return Result{Err: prefixed(result.Err, "in the map's output: "), Stated: Stated{Traceparent: result.Stated.Traceparent}}
	}
	return result
}
