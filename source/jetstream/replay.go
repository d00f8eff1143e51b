package jetstream

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"
)

// widestRead is how many messages are asked for at once.
const widestRead = 16

// stored is a message as the stream has it.
type stored struct {
	Subject  string    `json:"subject"`
	Sequence uint64    `json:"seq"`
	Header   []byte    `json:"hdrs"`
	Data     []byte    `json:"data"`
	Time     time.Time `json:"time"`
}

// replay reads, in order, the messages that earlier readers left unacknowledged.
// It needs no second consumer, which a work queue would refuse.
type replay struct {
	server *connection
	stream string
	last   uint64
	scans  []*scan
}

// scan follows one pattern of subjects.
type scan struct {
	pattern string
	// from is the first sequence that has not been read.
	from  uint64
	width int
	ahead []*stored
}

func newReplay(server *connection, consumer *natsjs.ConsumerInfo, patterns []string) *replay {
	r := &replay{server: server, stream: consumer.Stream, last: consumer.Delivered.Stream}
	if consumer.NumAckPending > 0 {
		for _, pattern := range patterns {
			r.scans = append(r.scans, &scan{pattern: pattern, from: max(consumer.AckFloor.Stream+1, consumer.Config.OptStartSeq), width: 1})
		}
	}
	return r
}

// next returns nil at the end. A message comes once for each pattern that it matches.
func (r *replay) next(ctx context.Context) (*stored, error) {
	var first *scan
	for _, s := range r.scans {
		if len(s.ahead) == 0 && s.from <= r.last {
			if err := r.advance(ctx, s); err != nil {
				return nil, err
			}
		}
		if len(s.ahead) > 0 && (first == nil || s.ahead[0].Sequence < first.ahead[0].Sequence) {
			first = s
		}
	}
	if first == nil {
		return nil, nil
	}
	message := first.ahead[0]
	first.ahead = slices.Delete(first.ahead, 0, 1)
	return message, nil
}

// advance asks for the next match from each of several sequences, to save round
// trips. Where matches are far apart the answers are the same, and it asks less.
func (r *replay) advance(ctx context.Context, s *scan) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	answers := make([]*stored, s.width)
	var reads errgroup.Group
	for i := range answers {
		reads.Go(func() (err error) {
			answers[i], err = r.read(ctx, s.pattern, s.from+uint64(i))
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		return err
	}
	for _, message := range answers {
		if message == nil || message.Sequence > r.last {
			s.from = r.last + 1
		} else if message.Sequence >= s.from {
			s.ahead, s.from = append(s.ahead, message), message.Sequence+1
		}
	}
	s.width = min(2*len(s.ahead), widestRead)
	return nil
}

// read asks the stream's leader. The client's GetMsg prefers any replica or
// mirror, and one that lags would deny that a message exists.
func (r *replay) read(ctx context.Context, pattern string, from uint64) (*stored, error) {
	request, err := json.Marshal(map[string]any{"seq": from, "next_by_subj": pattern})
	if err != nil {
		return nil, err
	}
	reply, err := r.server.RequestWithContext(ctx, natsjs.DefaultAPIPrefix+"STREAM.MSG.GET."+r.stream, request)
	if err != nil {
		return nil, err
	}
	var answer struct {
		Message *stored          `json:"message"`
		Error   *natsjs.APIError `json:"error"`
	}
	switch err := json.Unmarshal(reply.Data, &answer); {
	case err != nil:
		return nil, err
	case answer.Error == nil:
		return answer.Message, nil
	case errors.Is(answer.Error, natsjs.ErrMsgNotFound):
		return nil, nil
	}
	return nil, answer.Error
}

// message has no headers if they are malformed, as when the client receives it.
func (s *stored) message() *nats.Msg {
	header, _ := nats.DecodeHeadersMsg(s.Header)
	return &nats.Msg{Subject: s.Subject, Header: header, Data: s.Data}
}
