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
	marks, err := c.admin.committed(ctx, c.settings.Group)
	if err != nil {
		return err
	}
	read := byTopic(slices.Collect(maps.Keys(marks))...)
	fresh := slices.DeleteFunc(slices.Clone(known.partitions), func(p partition) bool { return read[p.topic] != nil })
	ends, err := c.admin.offsets(ctx, stableEnd, fresh)
	if err != nil {
		return err
	}
	c.latest = map[partition]mark{}
	for p, end := range ends {
		c.latest[p] = mark{position{end, -1}, fmt.Sprintf(releasedNote, end)}
	}
	// Joining takes seconds, in which this process may die. Kafka takes this commit
	// only while the group has no members; otherwise prepare makes it.
	err = c.commitLatest(ctx, membership{group: c.settings.Group, generation: -1}, known.ids, marks)
	if errors.Is(err, kerr.UnknownMemberID) || betweenGenerations(err) {
		return nil
	}
	return err
}

// commitLatest adds to marks what it commits.
func (c *consumer) commitLatest(ctx context.Context, as membership, ids topicIDs, marks map[partition]mark) error {
	if len(c.latest) == 0 {
		return nil
	}
	read := byTopic(slices.Collect(maps.Keys(marks))...)
	maps.DeleteFunc(c.latest, func(p partition, _ mark) bool { return read[p.topic] != nil })
	if len(c.latest) == 0 {
		return nil
	}
	for p, err := range c.admin.commit(ctx, as, ids, c.latest) {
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
	marks, err := c.admin.committed(ctx, c.settings.Group)
	if err == nil {
		err = c.commitLatest(ctx, c.member.membership(), c.member.topicIDs(), marks)
	}
	if betweenGenerations(err) {
		return nil // The rebalance ends with a signal on dealt.
	} else if err != nil {
		return err
	}
	starts, startsErr := c.admin.offsets(ctx, logStart, slices.Collect(maps.Keys(unread)))
	ends, endsErr := c.admin.offsets(ctx, logEnd, slices.Collect(maps.Keys(starts)))
	for p, end := range ends {
		from, inheritedBelow := position{starts[p], -1}, int64(0)
		if committed, found := marks[p]; found {
			from, inheritedBelow = c.resume(p, committed, starts[p], end)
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
