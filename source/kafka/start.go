package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
)

// A commit's note tells the next reader which entries an earlier one may have had.
// Any note but releasedNote means all that there are.
const (
	readingNote  = "belfry: reading"
	releasedNote = "belfry: released before %d"
)

// measureLatest fixes where `start: latest` begins, for every partition of each
// topic that the group has never read. From then on a partition without a commit
// is newer than the group, and starts at its oldest message.
func (c *consumer) measureLatest(ctx context.Context, known topics) error {
	marks, err := c.client.committed(ctx, c.settings.Group)
	if err != nil {
		return err
	}
	read := topicsOf(marks)
	fresh := slices.DeleteFunc(slices.Collect(maps.Keys(known.ids)), func(topic string) bool { return slices.Contains(read, topic) })
	ends, err := listOffsets(ctx, c.client.admin.ListCommittedOffsets, fresh)
	if err != nil {
		return err
	}
	c.latest = map[partition]mark{}
	for p, end := range ends {
		c.latest[p] = mark{position{end, -1}, fmt.Sprintf(releasedNote, end)}
	}
	// Joining takes seconds, in which this process may die. If the group has members,
	// Kafka refuses this commit, and prepare makes it.
	err = c.client.commitUnjoined(ctx, c.settings.Group, c.latest)
	if errors.Is(err, kerr.UnknownMemberID) || betweenGenerations(err) {
		return nil
	}
	return err
}

// commitLatest commits the latest offsets of the topics that still have no marks, and adds them to those.
func (c *consumer) commitLatest(ctx context.Context, marks map[partition]mark) error {
	read := topicsOf(marks)
	maps.DeleteFunc(c.latest, func(p partition, _ mark) bool { return slices.Contains(read, p.topic) })
	for p, err := range c.member.send(ctx, c.latest, func() error { return nil }) {
		if err != nil {
			return fmt.Errorf("commit the first offset of %s: %w", p, err)
		}
	}
	maps.Copy(marks, c.latest)
	clear(c.latest)
	return nil
}

// prepare makes lanes for the partitions whose leaders answer, and says why one does not.
func (c *consumer) prepare(ctx context.Context, unread map[partition]*tenure) error {
	marks, err := c.client.committed(ctx, c.settings.Group)
	if err == nil {
		err = c.commitLatest(ctx, marks)
	}
	if betweenGenerations(err) {
		return nil // The rebalance ends with a signal on dealt.
	} else if err != nil {
		return err
	}
	starts, startsErr := listOffsets(ctx, c.client.admin.ListStartOffsets, topicsOf(unread))
	ends, endsErr := listOffsets(ctx, c.client.admin.ListEndOffsets, topicsOf(unread))
	for p, end := range ends {
		start, found := starts[p]
		if !found || unread[p] == nil {
			continue
		}
		from, inheritedBelow := position{start, -1}, int64(0)
		if committed, found := marks[p]; found {
			from, inheritedBelow = c.resume(p, committed, start, end)
		}
		c.member.offer(newLane(c.member, p, unread[p], from, inheritedBelow))
	}
	return cmp.Or(startsErr, endsErr)
}

func (c *consumer) resume(p partition, committed mark, start, end int64) (from position, inheritedBelow int64) {
	if _, err := fmt.Sscanf(committed.note, releasedNote, &inheritedBelow); err != nil {
		inheritedBelow = end
	}
	switch {
	case committed.offset < start:
		warnOfDeleted(c.log, p, committed.offset, start)
	case committed.offset > end:
		// The client would go on at the end, past what was written since the log shrank.
		c.log.Warn("a Kafka partition ends before its committed offset, so Belfry reads it from the start",
			"lane", p.String(), "committed", committed.offset, "end", end)
		inheritedBelow = end
	default:
		return committed.position, inheritedBelow
	}
	return position{start, -1}, inheritedBelow
}
