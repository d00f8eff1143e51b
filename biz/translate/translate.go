// Package translate turns a source's messages into events. Reading a source,
// replaying its dead letters and `belfry sources try` all go through it.
package translate

import (
	"context"
	"errors"
	"iter"
	"log/slog"
	"strconv"

	"github.com/belfry-gateway/belfry/biz/document"
	"github.com/belfry-gateway/belfry/biz/event"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/internal/errs"
	"github.com/belfry-gateway/belfry/internal/jqmap"
	"github.com/belfry-gateway/belfry/internal/routine"
)

// maxListed bounds the events of a message that is an array.
const maxListed = 1000

// Message is what a source holds in one entry.
type Message struct {
	inbox.Envelope
	Payload []byte
	// ID is that of its first event, if that has none.
	ID string
	// Err, unless nil, says why the payload is of no use.
	Err error
}

// Result is what a message became. With no events and no error, it was filtered.
type Result struct {
	Events []Event
	// Err says why the message, or a part of it, is no event. An array's valid
	// events are still in Events. A map's are not: a corrected map may number
	// them otherwise, and a replay would then store them again.
	Err error
	// Stated is what the message's only event says of itself, if Err is set.
	Stated Stated
}

// Event is one valid event of a message.
type Event struct {
	*event.Event
	// JSON is what it was read from.
	JSON []byte
	// Derived says that it has its id from the message.
	Derived bool
}

// Translator may be used concurrently.
type Translator struct {
	settings config.Source
	limits   *config.Limits
	log      *slog.Logger
	// jq is nil for a source without a map.
	jq *jqmap.Map
}

// New returns the source's translator.
func New(settings config.Source, limits *config.Limits, log *slog.Logger) *Translator {
	t := &Translator{settings: settings, limits: limits, log: log}
	if settings.Map != "" {
		t.jq = jqmap.New(settings.Map)
	}
	return t
}

// Close ends the map's processes.
func (t *Translator) Close() error {
	if t.jq == nil {
		return nil
	}
	return t.jq.Close()
}

// One translates a single message.
func (t *Translator) One(ctx context.Context, app *config.App, message Message) (result Result, err error) {
	for result, err = range t.Each(ctx, app, []Message{message}) {
		break
	}
	return result, err
}

// Each yields a result for each message in turn, and holds few of them at a time.
// An error ends it, and is no fault of a message.
func (t *Translator) Each(ctx context.Context, app *config.App, messages []Message) iter.Seq2[Result, error] {
	return func(yield func(Result, error) bool) {
		if t.jq != nil {
			t.mapEach(ctx, app, messages, yield)
			return
		}
		for i := range messages {
			if !yield(t.direct(app, &messages[i]), nil) {
				return
			}
		}
	}
}

// direct reads a message that is an event, or an array of them.
func (t *Translator) direct(app *config.App, message *Message) Result {
	content, err := contentOf(message, t.limits)
	switch {
	case err != nil:
		return t.refuse(message.Payload, err)
	case message.Tombstone && len(content) == 0:
		return Result{}
	case document.List(content) == nil:
		return t.parseAll(app, message, [][]byte{content})
	}
	elements, count, err := document.List(content).ElementsUpTo("the message", "[{...}]", maxListed)
	if err == nil && count > maxListed {
		err = errs.RequestTooLarge.New("the message is an array of %d events; the limit is %d", count, maxListed)
	}
	if err != nil {
		return Result{Err: err}
	}
	objects := make([][]byte, len(elements))
	for i, element := range elements {
		objects[i] = element
	}
	return t.parseAll(app, message, objects)
}

func (t *Translator) parseAll(app *config.App, message *Message, objects [][]byte) (result Result) {
	options := event.Options{
		App: app, Limits: t.limits, Lenient: true, DefaultID: message.ID,
		Traceparent: header(message.Headers, "traceparent"), Tracestate: header(message.Headers, "tracestate"),
	}
	for i, object := range objects {
		if i > 0 && message.ID != "" {
			options.DefaultID = message.ID + ":" + strconv.Itoa(i)
		}
		parsed, err := t.parse(object, options)
		switch {
		case err == nil && t.settings.Accepts(parsed.Type):
			result.Events = append(result.Events, Event{Event: parsed, JSON: object, Derived: parsed.ID == options.DefaultID})
		case err == nil:
		case len(objects) == 1:
			return t.refuse(object, err)
		case result.Err == nil && t.refuse(object, err).Err != nil:
			result.Err = prefixed(err, "event "+strconv.Itoa(i+1)+" of "+strconv.Itoa(len(objects))+": ")
		}
	}
	return result
}

// parse keeps a message that makes the validator panic from blocking its source.
func (t *Translator) parse(object []byte, options event.Options) (parsed *event.Event, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			routine.Report(t.log, "ingest", cause)
			err = errors.New("the validator panicked")
		}
	}()
	return event.Parse(object, options)
}

// refuse applies the type filter to invalid events too: a log that is shared
// with other consumers has entries that were never meant as notifications.
func (t *Translator) refuse(object []byte, err error) Result {
	stated := readStated(object)
	if stated.eventType != "" && !t.settings.Accepts(stated.eventType) {
		return Result{}
	}
	return Result{Err: err, Stated: stated}
}

func prefixed(err error, prefix string) error {
	refusal, ok := errors.AsType[*errs.Error](err)
	if !ok {
		return err
	}
	return &errs.Error{Kind: refusal.Kind, Field: refusal.Field, Message: prefix + refusal.Message}
}
