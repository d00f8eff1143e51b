package cli

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/belfry-gateway/belfry/biz/document"
)

const (
	// maxLineBytes is the default limit of a whole request.
	maxLineBytes = 8 << 20
	// glanceBytes is how much of the input decides how it is read.
	glanceBytes = 512
)

// tooLongError is the limit, in bytes, that a line or an event is over.
type tooLongError int

func (e tooLongError) Error() string { return fmt.Sprintf("it is longer than %d bytes", int(e)) }

// record is one event of a file, or why a line is none.
type record struct {
	line  int
	event json.RawMessage
	err   error
}

// spreadOut matches the start of a list of events, or of one that is indented over several lines.
var spreadOut = regexp.MustCompile(`^\s*(\[\s*(\{|\]\s*$)|\{[ \t]*[\r\n])`)

// records yields the events of JSON Lines, or of JSON that is a list or is indented.
// An error ends it, and means that the rest cannot be read.
func records(input io.Reader, limit int) iter.Seq2[record, error] {
	text := bufio.NewReader(transform.NewReader(input, unicode.BOMOverride(transform.Nop)))
	// A failure comes again with the next read.
	if start, _ := text.Peek(glanceBytes); spreadOut.Match(start) {
		return valuesOf(text, limit)
	}
	return linesOf(text, limit)
}

func linesOf(text io.Reader, limit int) iter.Seq2[record, error] {
	return func(yield func(record, error) bool) {
		splitter := lineSplitter{limit: limit}
		lines := bufio.NewScanner(text)
		lines.Buffer(make([]byte, 64<<10), 2*limit)
		lines.Split(splitter.split)
		for number := 1; lines.Scan(); number++ {
			next := record{line: number}
			switch line := document.Trim(lines.Bytes()); {
			case splitter.tooLong:
				splitter.tooLong, next.err = false, tooLongError(limit)
			case len(line) == 0:
				continue
			default:
				if err := json.Unmarshal(line, &next.event); err != nil {
					next.err = fmt.Errorf("it is not JSON: %w", err)
				}
			}
			if !yield(next, nil) {
				return
			}
		}
		if err := lines.Err(); err != nil {
			yield(record{}, err)
		}
	}
}

// lineSplitter ends lines at LF, CRLF or CR, and holds little more than its limit of one.
type lineSplitter struct {
	limit int
	// searched is how much of the line at hand is known to have no end.
	searched int
	afterCR  bool
	tooLong  bool
}

func (s *lineSplitter) split(data []byte, atEOF bool) (advance int, line []byte, err error) {
	start := 0
	if s.afterCR && bytes.HasPrefix(data, []byte("\n")) {
		start = 1
	}
	from := max(s.searched, start)
	if end := bytes.IndexAny(data[from:], "\r\n"); end >= 0 {
		end += from
		s.searched, s.afterCR, s.tooLong = 0, data[end] == '\r', s.tooLong || end-start > s.limit
		return end + 1, data[start:end], nil
	}
	switch s.searched = len(data); {
	case len(data)-start > s.limit && !atEOF:
		s.searched, s.afterCR, s.tooLong = 0, false, true
		return len(data), nil, nil
	case atEOF:
		return len(data), append([]byte{}, data[start:]...), bufio.ErrFinalToken
	}
	return 0, nil, nil
}

// valuesOf cannot go on after broken JSON, since nothing shows where the next event starts.
func valuesOf(text io.Reader, limit int) iter.Seq2[record, error] {
	return func(yield func(record, error) bool) {
		counted := &lineCounter{Reader: text, limit: limit}
		// The gateway judges each event's text and fields.
		decoder := jsontext.NewDecoder(counted, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
		for {
			var value jsontext.Value
			var err error
			counted.taken = 0
			if kind := decoder.PeekKind(); kind == ']' || kind == '[' && decoder.StackDepth() == 0 {
				_, err = decoder.ReadToken()
			} else {
				value, err = decoder.ReadValue()
			}
			unread := decoder.UnreadBuffer()
			line := 1 + counted.lines - lineBreaks(unread) - lineBreaks(value)
			switch {
			case errors.Is(err, io.EOF):
				return
			case err != nil:
				if errors.Is(err, tooLongError(limit)) {
					err = tooLongError(limit)
				}
				line += lineBreaks(unread[:len(unread)-len(bytes.TrimLeft(unread, ", \t\r\n"))])
				yield(record{}, fmt.Errorf("the JSON from line %d on cannot be read: %w", line, err))
				return
			case value != nil && !yield(record{line: line, event: bytes.Clone(value)}, nil):
				return
			}
		}
	}
}

// lineCounter counts the lines that are read, and fails once more than its limit is taken for one event.
type lineCounter struct {
	io.Reader
	lines, taken, limit int
}

func (c *lineCounter) Read(p []byte) (int, error) {
	if c.taken > c.limit {
		return 0, tooLongError(c.limit)
	}
	// Short reads keep small what has to be counted again after each event.
	n, err := c.Reader.Read(p[:min(len(p), max(4<<10, c.taken))])
	c.lines, c.taken = c.lines+lineBreaks(p[:n]), c.taken+n
	return n, err
}

func lineBreaks(text []byte) int { return bytes.Count(text, []byte("\n")) }
