package event

import (
	"strconv"

	"github.com/belfry-gateway/belfry/biz/document"
	"github.com/belfry-gateway/belfry/internal/errs"
)

// MaxBatch bounds the events of one batch.
const MaxBatch = 1000

// Parsed is one element of a batch: an event, or why it is none.
type Parsed struct {
	Event *Event
	Err   error
}

// ParseBatch validates each event of {"events": [...]}, or of that array alone.
// Its own error refuses the batch as a whole. A default id gets each event's
// index appended.
func ParseBatch(raw []byte, options Options) ([]Parsed, error) { return parseEach(raw, options, Parse) }

func parseEach(raw []byte, options Options, parse func([]byte, Options) (*Event, error)) ([]Parsed, error) {
	events, err := eventsOf(raw)
	if err != nil {
		return nil, err
	}
	elements, count, err := events.ElementsUpTo("events", "[{...}]", MaxBatch)
	if err != nil {
		return nil, err
	}
	if count > MaxBatch {
		return nil, errs.RequestTooLarge.Field("events", "has %d events; the limit is %d", count, MaxBatch)
	}

	batch := make([]Parsed, len(elements))
	key, recipients := options.DefaultID, 0
	for i, element := range elements {
		if key != "" {
			options.DefaultID = key + ":" + strconv.Itoa(i)
		}
		if batch[i].Event, batch[i].Err = parse(element, options); batch[i].Err == nil {
			recipients += len(batch[i].Event.Users) + len(batch[i].Event.Except)
		}
		if err := CheckRecipients(recipients, options); err != nil {
			return nil, err
		}
	}
	return batch, nil
}

func eventsOf(raw []byte) (document.Value, error) {
	if list := document.List(raw); list != nil {
		return list, nil
	}
	fields, err := document.Fields(raw, "events")
	if err == nil && fields["events"] == nil {
		err = errs.MissingField.Field("events", `is required, as in {"events": [{...}]}`)
	}
	return fields["events"], err
}

// CheckRecipients refuses a request that names too many users in all.
func CheckRecipients(recipients int, options Options) error {
	if limit := options.Limits.RequestRecipients; recipients > limit {
		return errs.TooManyRecipients.New("the request has %d recipients or more; the limit is %d", recipients, limit)
	}
	return nil
}
