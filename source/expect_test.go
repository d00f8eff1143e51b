package source_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/belfry-gateway/belfry/internal/routine"
	"github.com/belfry-gateway/belfry/source"
)

// heldReader may be released by both a test and its cleanup.
type heldReader struct {
	source.Reader
	released bool
	// broker is nil for a stream or an outbox, whose batches and backlog are exact.
	broker *brokerSource
	// ahead has been fetched, and not yet expected.
	ahead []source.Entry
}

func (r *heldReader) Release(ctx context.Context) error {
	if r.released {
		return nil
	}
	r.released = true
	return r.Reader.Release(ctx)
}

// acquire waits for the source to be free.
func acquire(t *testing.T, s source.Source) *heldReader {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience/2)
	defer cancel()
	for {
		reader, err := s.Acquire(ctx)
		if errors.Is(err, source.ErrTaken) && routine.Sleep(ctx, 20*time.Millisecond) {
			continue
		}
		must(t, err)
		held := &heldReader{Reader: reader}
		held.broker, _ = s.(*brokerSource)
		t.Cleanup(func() { _ = held.Release(context.Background()) }) // Its lease may be lost.
		return held
	}
}

// expectKeptOut requires a refusal, or from a broker a reader that is given nothing.
func expectKeptOut(t *testing.T, s source.Source) {
	t.Helper()
	reader, err := s.Acquire(t.Context())
	if errors.Is(err, source.ErrTaken) {
		return
	}
	if _, broker := s.(*brokerSource); err != nil || !broker {
		t.Fatalf("a second reader got %v", err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	if entries, err := reader.Fetch(ctx); err == nil {
		t.Fatalf("a second reader was given %+v", entries)
	}
	must(t, reader.Release(t.Context()))
}

// expect requires the next batch to have exactly these payloads. A broker may
// end a batch early, so there they are the next entries of batches within the limits.
func expect(t *testing.T, reader *heldReader, payloads ...string) []source.Entry {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	var entries []source.Entry
	if reader.broker == nil {
		var err error
		entries, err = reader.Fetch(ctx)
		must(t, err)
	} else {
		for len(reader.ahead) < len(payloads) {
			batch, err := reader.Fetch(ctx)
			must(t, err)
			expectWithin(t, batch, reader.broker.limits)
			reader.ahead = append(reader.ahead, batch...)
		}
		entries, reader.ahead = reader.ahead[:len(payloads)], reader.ahead[len(payloads):]
	}
	got := make([]string, len(entries))
	for i, entry := range entries {
		got[i] = string(entry.Payload)
	}
	if len(got) != len(payloads) || strings.Join(got, "|") != strings.Join(payloads, "|") {
		t.Fatalf("fetched %.100q, want %.100q", got, payloads)
	}
	return entries
}

func expectWithin(t *testing.T, batch []source.Entry, limits source.Limits) {
	t.Helper()
	if len(batch) == 0 || len(batch) > limits.BatchEntries {
		t.Fatalf("a batch has %d entries, and the limit is %d", len(batch), limits.BatchEntries)
	}
	size := 0
	for _, entry := range batch[:len(batch)-1] {
		size += len(entry.Payload)
	}
	if size >= limits.BatchBytes {
		t.Fatalf("a batch goes on after %d bytes, and the limit is %d", size, limits.BatchBytes)
	}
}

// expectBacklog gives a broker's statistics time to catch up.
func expectBacklog(t *testing.T, reader *heldReader, entries int64) source.Backlog {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience/2)
	defer cancel()
	for {
		backlog, err := reader.Backlog(t.Context())
		must(t, err)
		if backlog.Entries == entries && (entries > 0 || backlog.Age == 0) {
			return backlog
		}
		if reader.broker == nil || !routine.Sleep(ctx, 20*time.Millisecond) {
			t.Fatalf("the backlog is %+v, want %d entries", backlog, entries)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
