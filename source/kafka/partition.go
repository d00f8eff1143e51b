package kafka

import (
	"fmt"
	"iter"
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
