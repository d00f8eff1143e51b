package kafka

import (
	"cmp"
	"context"
	"fmt"
	"iter"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

type partition struct {
	topic string
	index int32
}

func (p partition) String() string { return fmt.Sprintf("%s/%d", p.topic, p.index) }

// each turns franz-go's form of a set of partitions into a sequence.
func each(byTopic map[string][]int32) iter.Seq[partition] {
	return func(yield func(partition) bool) {
		for topic, indexes := range byTopic {
			for _, index := range indexes {
				if !yield(partition{topic, index}) {
					return
				}
			}
		}
	}
}

func byTopic(partitions ...partition) map[string][]int32 {
	grouped := map[string][]int32{}
	for _, p := range partitions {
		grouped[p.topic] = append(grouped[p.topic], p.index)
	}
	return grouped
}

// topicIDs tell a topic from an earlier one of its name. They are zero before Kafka 2.8.
type topicIDs map[string][16]byte

// topics describes those of a source's topics that exist.
type topics struct {
	ids        topicIDs
	partitions []partition
	// problem is why one of the others cannot be read.
	problem error
}

func (c *client) describe(ctx context.Context, names []string) (topics, error) {
	request := kmsg.NewPtrMetadataRequest()
	for _, name := range names {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	response, err := request.RequestWith(ctx, c)
	if err != nil {
		return topics{}, fmt.Errorf("reach Kafka: %w", err)
	}
	found := topics{ids: topicIDs{}}
	for _, topic := range response.Topics {
		name := *cmp.Or(topic.Topic, new(""))
		if err := kerr.ErrorForCode(topic.ErrorCode); err != nil {
			found.problem = fmt.Errorf("find the Kafka topic %q: %w", name, err)
			continue
		}
		found.ids[name] = topic.TopicID
		for _, p := range topic.Partitions {
			found.partitions = append(found.partitions, partition{name, p.Partition})
		}
	}
	return found, nil
}

// edge is a place in a partition that a broker can look up.
type edge struct {
	timestamp int64
	isolation int8
}

var (
	logStart = edge{timestamp: -2}
	logEnd   = edge{timestamp: -1}
	// stableEnd is before the first transaction that is still open.
	stableEnd = edge{timestamp: -1, isolation: 1}
)

// offsets returns those that it could find, also with an error.
func (c *client) offsets(ctx context.Context, at edge, partitions []partition) (map[partition]int64, error) {
	found := map[partition]int64{}
	if len(partitions) == 0 {
		return found, nil
	}
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel = at.isolation
	for name, indexes := range byTopic(partitions...) {
		topic := kmsg.ListOffsetsRequestTopic{Topic: name}
		for _, index := range indexes {
			p := kmsg.NewListOffsetsRequestTopicPartition()
			p.Partition, p.Timestamp = index, at.timestamp
			topic.Partitions = append(topic.Partitions, p)
		}
		request.Topics = append(request.Topics, topic)
	}
	var problem error
	for _, shard := range c.RequestSharded(ctx, request) {
		if shard.Err != nil {
			problem = fmt.Errorf("ask a Kafka partition's leader for offsets: %w", shard.Err)
			continue
		}
		for _, topic := range shard.Resp.(*kmsg.ListOffsetsResponse).Topics {
			for _, answer := range topic.Partitions {
				p := partition{topic.Topic, answer.Partition}
				if err := kerr.ErrorForCode(answer.ErrorCode); err != nil {
					problem = fmt.Errorf("find the offsets of the Kafka partition %s: %w", p, err)
				} else {
					found[p] = answer.Offset
				}
			}
		}
	}
	return found, problem
}

// position is the offset to read next. Its leader epoch, unless it is -1, lets
// the client notice that the log was cut short and has grown again.
type position struct {
	offset int64
	epoch  int32
}

// mark is what a group has committed for a partition.
type mark struct {
	position
	note string
}

func (c *client) committed(ctx context.Context, group string) (map[partition]mark, error) {
	request := kmsg.NewPtrOffsetFetchRequest()
	request.Group = group
	response, err := request.RequestWith(ctx, c)
	if err == nil && response.ErrorCode != kerr.GroupIDNotFound.Code {
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	if err != nil {
		return nil, fmt.Errorf("read the offsets of the Kafka group %q: %w", group, err)
	}
	marks := map[partition]mark{}
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			if p.ErrorCode == 0 && p.Offset >= 0 {
				marks[partition{topic.Topic, p.Partition}] = mark{position{p.Offset, p.LeaderEpoch}, *cmp.Or(p.Metadata, new(""))}
			}
		}
	}
	return marks, nil
}

// membership is who commits. The broker refuses a member that it has expelled.
type membership struct {
	group, id  string
	generation int32
}

// commit returns each partition's outcome.
func (c *client) commit(ctx context.Context, as membership, ids topicIDs, marks map[partition]mark) map[partition]error {
	request := kmsg.NewPtrOffsetCommitRequest()
	request.Group, request.MemberID, request.Generation = as.group, as.id, as.generation
	grouped, names := map[string][]kmsg.OffsetCommitRequestTopicPartition{}, map[[16]byte]string{}
	for p, m := range marks {
		entry := kmsg.NewOffsetCommitRequestTopicPartition()
		entry.Partition, entry.Offset, entry.LeaderEpoch, entry.Metadata = p.index, m.offset, m.epoch, &m.note
		grouped[p.topic], names[ids[p.topic]] = append(grouped[p.topic], entry), p.topic
	}
	for name, entries := range grouped {
		request.Topics = append(request.Topics, kmsg.OffsetCommitRequestTopic{Topic: name, TopicID: ids[name], Partitions: entries})
	}
	response, err := request.RequestWith(ctx, c)
	outcomes := map[partition]error{}
	for p := range marks {
		outcomes[p] = cmp.Or[error](err, kerr.UnknownServerError)
	}
	if err != nil {
		return outcomes
	}
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			outcomes[partition{cmp.Or(topic.Topic, names[topic.TopicID]), p.Partition}] = kerr.ErrorForCode(p.ErrorCode)
		}
	}
	return outcomes
}
