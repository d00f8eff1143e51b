package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
)

// topicIDs tell a topic from an earlier one of its name. They are zero before Kafka 2.8.
type topicIDs map[string]kadm.TopicID

// topics describes those of a source's topics that exist.
type topics struct {
	ids topicIDs
	// problem is why one of the others cannot be read.
	problem error
}

func (c *client) describe(ctx context.Context, names []string) (topics, error) {
	details, err := c.admin.ListTopics(ctx, names...)
	if err != nil {
		return topics{}, fmt.Errorf("ask Kafka about the topics %q: %w", names, err)
	}
	found := topics{ids: topicIDs{}}
	for name, topic := range details {
		if topic.Err != nil {
			found.problem = fmt.Errorf("find the Kafka topic %q: %w", name, topic.Err)
		} else {
			found.ids[name] = topic.ID
		}
	}
	return found, nil
}

// listOffsets returns those that one of kadm's List functions could find, also with an error.
func listOffsets(ctx context.Context, list func(context.Context, ...string) (kadm.ListedOffsets, error), topics []string) (map[partition]int64, error) {
	found := map[partition]int64{}
	if len(topics) == 0 {
		return found, nil // kadm would list every topic.
	}
	listed, err := list(ctx, topics...)
	if err != nil {
		err = fmt.Errorf("ask a Kafka partition's leader for offsets: %w", err)
	}
	listed.Each(func(answer kadm.ListedOffset) {
		if p := (partition{answer.Topic, answer.Partition}); answer.Err != nil {
			err = fmt.Errorf("find the offsets of the Kafka partition %s: %w", p, answer.Err)
		} else {
			found[p] = answer.Offset
		}
	})
	return found, err
}

func topicsOf[V any](partitions map[partition]V) []string {
	return slices.Collect(maps.Keys(byTopic(slices.Collect(maps.Keys(partitions))...)))
}

// committed fails if a partition of these topics has an error, which must not pass for having no mark.
func (c *client) committed(ctx context.Context, group string, ids topicIDs) (map[partition]mark, error) {
	fetched, err := c.admin.FetchOffsets(ctx, group)
	if errors.Is(err, kerr.GroupIDNotFound) {
		err = nil
	}
	marks := map[partition]mark{}
	fetched.Each(func(o kadm.OffsetResponse) {
		if o.Err == nil && o.At >= 0 {
			marks[partition{o.Topic, o.Partition}] = mark{position{o.At, o.LeaderEpoch}, o.Metadata}
		}
		// A topic whose id the client could not look up has no name.
		if _, ours := ids[o.Topic]; o.Err != nil && (ours || o.Topic == "") {
			err = o.Err
		}
	})
	if err != nil {
		return nil, fmt.Errorf("read the offsets of the Kafka group %q: %w", group, err)
	}
	return marks, nil
}

// commitUnjoined works only while the group has no members.
func (c *client) commitUnjoined(ctx context.Context, group string, marks map[partition]mark) error {
	var offsets kadm.Offsets
	for p, m := range marks {
		offsets.Add(kadm.Offset{Topic: p.topic, Partition: p.index, At: m.offset, LeaderEpoch: m.epoch, Metadata: m.note})
	}
	return c.admin.CommitAllOffsets(ctx, group, offsets)
}
