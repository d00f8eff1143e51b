package frame

import (
	"errors"
	"math"
	"net/url"
	"strings"
	"testing"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/identity"
)

var (
	ownHash = identity.Hash{1, 2, 3, 4, 5, 6, 7, 8}
	// Clients store cursors, so this one must parse for ever.
	storedCursor   = "AQECAwQFBgcIAAAAAAAAAAkH"
	storedPosition = inbox.Position{Seq: 7, Tag: 9}
)

func TestCursorRoundTrips(t *testing.T) {
	if got := Cursor(ownHash, storedPosition); got != storedCursor {
		t.Errorf("the layout has changed: %s", got)
	}
	for _, at := range []inbox.Position{{}, storedPosition, {Seq: 128, Tag: 1 << 50}, {Seq: maxSeq, Tag: math.MaxInt64}} {
		cursor := Cursor(ownHash, at)
		if got, err := ParseCursor(ownHash, cursor); got != at || err != nil || url.QueryEscape(cursor) != cursor {
			t.Errorf("%v as %s came back as %v, %v", at, cursor, got, err)
		}
		if _, err := ParseCursor(identity.Hash{}, cursor); !errors.Is(err, ErrForeignCursor) {
			t.Errorf("%s in another inbox: %v", cursor, err)
		}
	}
}

var malformedCursors = []string{
	"", OldestCursor, "nonsense", storedCursor[:len(storedCursor)-1], storedCursor[:20], storedCursor + "AAAA", storedCursor + "=",
	"Ag" + storedCursor[2:], strings.Repeat("A", 4096),
	Cursor(ownHash, inbox.Position{Seq: maxSeq + 1}), Cursor(ownHash, inbox.Position{Seq: -1}), Cursor(ownHash, inbox.Position{Tag: -1}),
}

func TestMalformedCursors(t *testing.T) {
	for _, cursor := range malformedCursors {
		if at, err := ParseCursor(ownHash, cursor); !errors.Is(err, ErrMalformedCursor) {
			t.Errorf("%.50q gave %v, %v", cursor, at, err)
		}
	}
}

func FuzzParseCursor(f *testing.F) {
	for _, cursor := range append(malformedCursors, storedCursor) {
		f.Add(cursor)
	}
	f.Fuzz(func(t *testing.T, cursor string) {
		at, err := ParseCursor(ownHash, cursor)
		if err != nil {
			if !errors.Is(err, ErrMalformedCursor) && !errors.Is(err, ErrForeignCursor) {
				t.Fatalf("an error of no known kind: %v", err)
			}
			return
		}
		if again, err := ParseCursor(ownHash, Cursor(ownHash, at)); at.Seq < 0 || at.Seq > maxSeq || at.Tag < 0 || again != at || err != nil {
			t.Fatalf("%q gave %v, which comes back as %v, %v", cursor, at, again, err)
		}
	})
}
