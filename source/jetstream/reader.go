package jetstream

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/belfry-gateway/belfry/source"
)

var errGap = errors.New("a delivery went elsewhere, so reading starts again; if this recurs, another client pulls from the consumer")

type reader struct {
	server *connection
	lease  *lease
	limits source.Limits
	stream natsjs.Stream
	// consumer is as it was at the takeover.
	consumer *natsjs.ConsumerInfo
	patterns []string
	ledger   ledger

	// Only Fetch uses these. replay is nil once it is done.
	replay *replay
	puller *puller
	// deliveries is the number of the consumer's last delivery, repeats included.
	deliveries uint64
}

func newReader(s *stream, found natsjs.Stream, consumer *natsjs.ConsumerInfo) (source.Reader, error) {
	puller, err := newPuller(s.server, consumer, s.limits)
	if err != nil {
		return nil, s.server.explain("subscribe", err)
	}
	patterns := s.settings.Subjects
	if len(patterns) == 0 {
		patterns = []string{">"}
	}
	return &reader{
		server: s.server, lease: s.lease, limits: s.limits, stream: found, consumer: consumer, patterns: patterns,
		ledger: ledger{receipts: map[uint64]string{}},
		replay: newReplay(s.server, consumer, patterns), puller: puller, deliveries: consumer.Delivered.Consumer,
	}, nil
}

func (r *reader) Fetch(ctx context.Context) ([]source.Entry, error) {
	if r.replay != nil {
		if entries, err := r.fetchUnacknowledged(ctx); err != nil || len(entries) > 0 {
			return entries, r.server.explain("read what the last reader left", err)
		}
	}
	for {
		if err := r.lease.confirm(ctx); err != nil {
			return nil, err
		}
		if entries, err := r.fetchNew(ctx); err != nil || len(entries) > 0 {
			return entries, r.server.explain("pull messages", err)
		}
		// No Ack may follow for messages that were filtered out, or that came again after theirs.
		if err := r.Ack(ctx, nil); err != nil {
			return nil, err
		}
	}
}

func (r *reader) fetchUnacknowledged(ctx context.Context) (entries []source.Entry, err error) {
	// A batch ends early where the server is far away, so that storing can begin.
	deadline := time.Now().Add(longestWait)
	for size := 0; len(entries) == 0 || len(entries) < r.limits.BatchEntries && size < r.limits.BatchBytes && time.Now().Before(deadline); {
		next, err := r.replay.next(ctx)
		if err != nil {
			return nil, err
		}
		if next == nil {
			r.replay = nil
			r.ledger.note(held{sequence: r.consumer.Delivered.Stream}, "", false)
			break
		}
		if place := (held{next.Sequence, next.Time}); r.ledger.note(place, "", !next.Time.Before(r.beginning())) {
			entries, size = append(entries, r.entry(next.message(), place)), size+len(next.Header)+len(next.Data)
		}
	}
	return entries, nil
}

// beginning is the time from which a consumer that others made takes messages.
// Its floor does not tell before the first acknowledgement.
func (r *reader) beginning() time.Time {
	switch settings := r.consumer.Config; {
	case r.consumer.AckFloor.Stream > 0:
	case settings.OptStartTime != nil:
		return *settings.OptStartTime
	case settings.DeliverPolicy == natsjs.DeliverNewPolicy:
		return r.consumer.Created
	}
	return time.Time{}
}

func (r *reader) fetchNew(ctx context.Context) ([]source.Entry, error) {
	messages, err := r.puller.pull(ctx)
	if err != nil {
		return nil, err
	}
	entries := make([]source.Entry, 0, len(messages))
	for _, message := range messages {
		about, err := message.Metadata()
		if err != nil {
			return nil, err
		}
		if r.deliveries++; about.Sequence.Consumer != r.deliveries {
			return nil, errGap
		}
		if place := (held{about.Sequence.Stream, about.Timestamp}); r.ledger.note(place, message.Reply, overlapsAny(r.patterns, message.Subject)) {
			entries = append(entries, r.entry(message, place))
		}
	}
	return entries, nil
}

func (r *reader) entry(message *nats.Msg, place held) source.Entry {
	entry := source.Entry{
		Position: strconv.FormatUint(place.sequence, 10),
		// A stream that is made anew uses its sequences again, but not its times.
		Scope:       r.consumer.Stream + " " + strconv.FormatInt(place.published.UnixNano(), 10),
		Subject:     message.Subject,
		Redelivered: place.sequence <= r.consumer.Delivered.Stream,
		Inherited:   place.published.Before(r.consumer.Created),
	}
	entry.SetPayload(message.Data, r.limits)
	if len(message.Header) > 0 {
		entry.Headers = make(map[string]string, len(message.Header))
		for name, values := range message.Header {
			entry.Headers[name] = strings.Join(values, ", ")
		}
	}
	return entry
}

func (r *reader) Ack(ctx context.Context, entries []source.Entry) error {
	if err := r.lease.confirm(ctx); err != nil {
		return err
	}
	return r.server.explain("acknowledge messages", r.acknowledge(ctx, r.ledger.settle(len(entries))))
}

// acknowledge waits for the server to confirm the last receipt.
func (r *reader) acknowledge(ctx context.Context, receipts []string) error {
	if len(receipts) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	last, ack := len(receipts)-1, []byte("+ACK")
	if r.consumer.Config.AckPolicy == natsjs.AckExplicitPolicy {
		for _, receipt := range receipts[:last] {
			if err := r.server.Publish(receipt, ack); err != nil {
				return err
			}
		}
	}
	_, err := r.server.RequestWithContext(ctx, receipts[last], ack)
	return err
}

func (r *reader) Renew(ctx context.Context) error { return r.lease.renew(ctx) }

func (r *reader) Backlog(ctx context.Context) (source.Backlog, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	consumer, err := r.stream.Consumer(ctx, r.consumer.Name)
	if err != nil {
		return source.Backlog{}, r.server.explain("measure the backlog", err)
	}
	info := consumer.CachedInfo()
	return source.Backlog{Entries: int64(info.NumPending) + int64(info.NumAckPending), Age: r.ledger.age()}, nil
}

func (r *reader) Release(ctx context.Context) error {
	r.puller.stop()
	return r.lease.release(ctx)
}
