package kafka

import (
	"bytes"
	"fmt"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/belfry-gateway/belfry/source"
)

// What a record and a header cost in memory, beside their text.
const recordOverhead, headerOverhead = 300, 64

// record is an entry that is not acknowledged yet.
type record struct {
	source.Entry
	at position
	// sentAt is in Unix milliseconds.
	sentAt int64
	// weight is roughly the memory that it holds.
	weight int
}

// newRecord copies what it keeps, since one slice would keep a whole response alive.
func newRecord(from *kgo.Record, limits source.Limits) record {
	r := record{at: position{from.Offset, from.LeaderEpoch}, sentAt: from.Timestamp.UnixMilli()}
	r.Position = positionText(from.Partition, from.Offset)
	// The time tells the record from the one at its offset in an earlier topic of this name.
	r.Scope = from.Topic + "@" + strconv.FormatInt(r.sentAt, 10)
	r.Key, r.Subject, r.Tombstone = string(from.Key), from.Topic, from.Value == nil
	r.SetPayload(from.Value, limits)
	r.Payload = bytes.Clone(r.Payload)
	r.weight = recordOverhead + len(r.Key) + len(r.Payload)
	if len(from.Headers) > 0 {
		r.Headers = make(map[string]string, len(from.Headers))
	}
	for _, header := range from.Headers {
		r.Headers[string([]byte(header.Key))] = string(header.Value)
		r.weight += headerOverhead + len(header.Key) + len(header.Value)
	}
	return r
}

// oversizedBatch stands for the records of a batch that cannot be opened, and becomes a dead letter.
func oversizedBatch(batch *kgo.ErrDecompressTooLarge) record {
	return record{at: position{batch.Offset, batch.Epoch}, weight: recordOverhead, Entry: source.Entry{
		Position: positionText(batch.Partition, batch.Offset), Scope: batch.Topic, Subject: batch.Topic,
		Defect: fmt.Sprintf("the compressed batch of the offsets %d to %d holds more than %d MiB", batch.Offset, batch.NextOffset-1, maxBatchBytes>>20),
	}}
}

func positionText(index int32, offset int64) string {
	return strconv.Itoa(int(index)) + ":" + strconv.FormatInt(offset, 10)
}
