package redisstream

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/belfry-gateway/belfry/internal/routine"
	"github.com/belfry-gateway/belfry/source"
)

const (
	// blockTime bounds how long Fetch outlasts its context: a blocked read cannot be cancelled.
	blockTime = 500 * time.Millisecond
	// pollPause stands in for a blocking read that Redis refuses.
	pollPause = 50 * time.Millisecond
)

type reader struct {
	stream *Stream
	// cursor is the last id that Fetch returned.
	cursor string
	// Earlier readers were given the entries up to delivered, and the group is
	// younger than those up to inherited.
	delivered, inherited entryID
}

func (r *reader) Fetch(ctx context.Context) ([]source.Entry, error) {
	limits := r.stream.limits
	for ctx.Err() == nil {
		// Once Redis has handed entries over, they are worth waiting for.
		reply, err := r.stream.run(context.WithoutCancel(ctx), fetchScript,
			r.cursor, limits.BatchEntries, limits.BatchBytes, limits.EntryBytes).Slice()
		if err != nil {
			return nil, explain("read the stream", err)
		}
		if entries := r.decode(reply[1:]); len(entries) > 0 {
			r.cursor = entries[len(entries)-1].Position
			return entries, nil
		}
		if err := r.awaitEntry(ctx, reply[0].(string)); err != nil {
			return nil, explain("wait for an entry", err)
		}
	}
	return nil, ctx.Err()
}

func (r *reader) decode(reply []any) []source.Entry {
	const width = 4
	entries := make([]source.Entry, 0, len(reply)/width)
	for fields := range slices.Chunk(reply, width) {
		position, kind := fields[0].(string), fields[1].(string)
		id := parseID(position)
		entry := source.Entry{
			Position:    position,
			Subject:     r.stream.key,
			Size:        int(fields[2].(int64)),
			Payload:     []byte(fields[3].(string)),
			Trimmed:     kind == "trimmed",
			Redelivered: !id.follows(r.delivered),
			Inherited:   !id.follows(r.inherited),
		}
		if kind == "fields" {
			entry.Defect = "the entry has no field named event; the payload shows the fields that it has"
		}
		entries = append(entries, entry)
	}
	return entries
}

// awaitEntry reads outside the group, since a script cannot block and only a
// script can check the lease. It discards the entry as it arrives.
func (r *reader) awaitEntry(ctx context.Context, after string) error {
	ctx, cancel := context.WithTimeout(ctx, blockTime+callTimeout)
	defer cancel()
	var reply firstByte
	read := redis.NewRawWriteToCmd(ctx, &reply, "xread", "count", 1, "block", blockTime.Milliseconds(), "streams", r.stream.key, after)
	if err := r.stream.client.Commands().Process(ctx, read); err != nil {
		return err
	}
	if reply == '-' {
		routine.Sleep(ctx, pollPause)
	}
	return nil
}

// firstByte keeps no more of a reply than its type.
type firstByte byte

func (b *firstByte) Write(p []byte) (int, error) {
	if *b == 0 && len(p) > 0 {
		*b = firstByte(p[0])
	}
	return len(p), nil
}

func (r *reader) Ack(ctx context.Context, entries []source.Entry) error {
	ids := make([]any, len(entries))
	for i := range entries {
		ids[i] = entries[i].Position
	}
	return explain("acknowledge entries", r.stream.run(ctx, ackScript, ids...).Err())
}

func (r *reader) Renew(ctx context.Context) error {
	return explain("renew the lease", r.stream.run(ctx, renewScript).Err())
}

func (r *reader) Backlog(ctx context.Context) (source.Backlog, error) {
	reply, err := r.stream.run(ctx, backlogScript).Int64Slice()
	if err != nil {
		return source.Backlog{}, explain("measure the backlog", err)
	}
	return source.Backlog{Entries: reply[0], Age: time.Duration(reply[1]) * time.Millisecond}, nil
}

func (r *reader) Release(ctx context.Context) error {
	return explain("release the lease", r.stream.run(ctx, releaseScript).Err())
}

// entryID is a time and a sequence number.
type entryID [2]uint64

// parseID reads an id that Redis wrote, which cannot be malformed.
func parseID(text string) (id entryID) {
	millis, sequence, _ := strings.Cut(text, "-")
	id[0], _ = strconv.ParseUint(millis, 10, 64)
	id[1], _ = strconv.ParseUint(sequence, 10, 64)
	return id
}

func (id entryID) follows(other entryID) bool { return slices.Compare(id[:], other[:]) > 0 }
