package jetstream

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/belfry-gateway/belfry/internal/config"
)

// plan returns the consumer to create, or nil if a suitable one exists.
func (s *stream) plan(ctx context.Context, found natsjs.Stream) (*natsjs.ConsumerConfig, error) {
	info := found.CachedInfo()
	existing, err := found.Consumer(ctx, s.settings.Consumer)
	var flaw string
	switch {
	case errors.Is(err, natsjs.ErrConsumerNotFound):
		wanted, err := s.design(info)
		if err != nil {
			return nil, fmt.Errorf("the stream %q %w", s.settings.Stream, err)
		}
		return wanted, nil
	case errors.Is(err, natsjs.ErrNotPullConsumer):
		flaw = "is a push consumer, and Belfry pulls"
	case err != nil:
		return nil, s.server.explain(fmt.Sprintf("find the consumer %q", s.settings.Consumer), err)
	default:
		if flaw = s.flaw(existing.CachedInfo().Config, info.Config.Retention); flaw == "" {
			return nil, nil
		}
	}
	return nil, fmt.Errorf("the consumer %q of the stream %q %s; change or delete it, or name another consumer", s.settings.Consumer, s.settings.Stream, flaw)
}

func (s *stream) design(info *natsjs.StreamInfo) (*natsjs.ConsumerConfig, error) {
	subjects, workQueue := s.settings.Subjects, info.Config.Retention == natsjs.WorkQueuePolicy
	wanted := &natsjs.ConsumerConfig{
		Durable: s.settings.Consumer, AckPolicy: natsjs.AckAllPolicy, AckWait: s.limits.Lease,
		// The size of a pull bounds what a reader holds.
		MaxAckPending: -1,
	}
	if workQueue {
		wanted.AckPolicy = natsjs.AckExplicitPolicy
	}
	if s.settings.Start == config.StartLatest {
		if workQueue {
			return nil, errors.New("is a work queue, which cannot have start: latest; purge it instead")
		}
		// Unlike DeliverNewPolicy, this leaves a record of where the consumer began.
		wanted.DeliverPolicy, wanted.OptStartSeq = natsjs.DeliverByStartSequencePolicy, info.State.LastSeq+1
	}
	if own := info.Config; own.Mirror == nil && len(own.Sources) == 0 && own.SubjectTransform == nil {
		for _, subject := range subjects {
			if !overlapsAny(own.Subjects, subject) {
				return nil, fmt.Errorf("has the subjects %q, so nothing in it can match %q", own.Subjects, subject)
			}
		}
	}
	switch {
	case len(subjects) == 0:
	case len(subjects) == 1:
		wanted.FilterSubject = subjects[0]
	case disjoint(subjects) && !strings.HasPrefix(s.server.ConnectedServerVersion(), "2.9."):
		wanted.FilterSubjects = subjects
	case workQueue:
		// Elsewhere the consumer takes everything, and the reader filters. Here that would delete the work of others.
		return nil, errors.New("is a work queue, where several subjects need NATS 2.10 and must not overlap; give each a source and a consumer of its own")
	}
	return wanted, nil
}

// flaw says why reading through the consumer would lose messages, if it would.
func (s *stream) flaw(consumer natsjs.ConsumerConfig, retention natsjs.RetentionPolicy) string {
	filters := slices.Sorted(slices.Values(consumer.FilterSubjects))
	if consumer.FilterSubject != "" {
		filters = []string{consumer.FilterSubject}
	}
	takesAll := len(filters) == 0 || filters[0] == ">"
	switch {
	case consumer.AckPolicy != natsjs.AckAllPolicy && consumer.AckPolicy != natsjs.AckExplicitPolicy:
		return "takes no acknowledgements, and needs the ack policy all or explicit"
	case consumer.MaxDeliver > 0:
		return fmt.Sprintf("drops a message after %d deliveries, and needs max_deliver -1", consumer.MaxDeliver)
	case consumer.HeadersOnly:
		return "delivers only headers"
	case consumer.DeliverPolicy == natsjs.DeliverLastPolicy || consumer.DeliverPolicy == natsjs.DeliverLastPerSubjectPolicy:
		return "has the deliver policy last or last_per_subject, which leaves no record of where it began"
	case consumer.InactiveThreshold > 0:
		return fmt.Sprintf("is deleted, with its position, after an outage of %s, and needs no inactive_threshold", consumer.InactiveThreshold)
	case len(consumer.PriorityGroups) > 0:
		return "has priority groups"
	case slices.Equal(filters, s.settings.Subjects), takesAll && (len(s.settings.Subjects) == 0 || retention != natsjs.WorkQueuePolicy):
		return ""
	}
	return fmt.Sprintf("has the filter %q, but the source has the subjects %q", filters, s.settings.Subjects)
}
