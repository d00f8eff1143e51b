package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/belfry-gateway/belfry/internal/config"
)

// A commit's note tells the next reader which entries an earlier one may have had.
// Any note but releasedNote means all that there are.
const (
	readingNote  = "belfry: reading"
	releasedNote = "belfry: released before %d"
)

// measureFirst marks every partition of each topic that the group has never read:
// where to start, and which live events are older than the group. From then on a
// partition without a commit is newer than the group, and all of it is new.
func (c *consumer) measureFirst(ctx context.Context, known topics) error {
	marks, err := c.client.committed(ctx, c.settings.Group, known.ids)
	if err != nil {
		return err
	}
	read := topicsOf(marks)
	fresh := slices.DeleteFunc(slices.Collect(maps.Keys(known.ids)), func(topic string) bool { return slices.Contains(read, topic) })
	ends, err := listOffsets(ctx, c.client.admin.ListCommittedOffsets, fresh)
	starts := ends
	if err == nil && c.settings.Start != config.StartLatest {
		starts, err = listOffsets(ctx, c.client.admin.ListStartOffsets, fresh)
	}
	if err != nil {
		return err
	}
	c.first = map[partition]mark{}
	for p, end := range ends {
		c.first[p] = mark{position{starts[p], -1}, fmt.Sprintf(releasedNote, end)}
	}
	// Joining takes seconds, in which this process may die. If the group has members,
	// Kafka refuses this commit, and prepare makes it.
	err = c.client.commitUnjoined(ctx, c.settings.Group, c.first)
	if errors.Is(err, kerr.UnknownMemberID) || betweenGenerations(err) {
		return nil
	}
	return err
}

// commitFirst commits the first marks of the topics that still have none, and adds them to marks.
func (c *consumer) commitFirst(ctx context.Context, marks map[partition]mark) error {
	read := topicsOf(marks)
	maps.DeleteFunc(c.first, func(p partition, _ mark) bool { return slices.Contains(read, p.topic) })
	for p, err := range c.member.send(ctx, c.first, func() error { return nil }) {
		if err != nil {
			return fmt.Errorf("commit the first offset of %s: %w", p, err)
		}
	}
	maps.Copy(marks, c.first)
	clear(c.first)
	return nil
}

// prepare makes lanes for the partitions whose leaders answer, and says why one does not.
func (c *consumer) prepare(ctx context.Context, unread map[partition]*tenure, known topics) error {
	marks, err := c.client.committed(ctx, c.settings.Group, known.ids)
	if err == nil {
		err = c.commitFirst(ctx, marks)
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
