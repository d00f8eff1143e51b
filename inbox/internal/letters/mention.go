package letters

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// escapeBefore ends a text whose last letter or digit is part of an escape.
var escapeBefore = regexp.MustCompile(`(\\[bfnrt]|\\u[[:xdigit:]]{4}|%[[:xdigit:]]{2})$`)

// mention finds a name in a message of any shape. In doubt, it finds it.
type mention struct{ spellings *regexp.Regexp }

// newMention allows each symbol to be escaped as in a URL, or as in JSON any number of times.
func newMention(name string) mention {
	var pattern strings.Builder
	for _, r := range name {
		if r < utf8.RuneSelf && isAlphanumeric(byte(r)) {
			pattern.WriteRune(r)
			continue
		}
		fmt.Fprintf(&pattern, `(?:\\*%s|(?i:`, regexp.QuoteMeta(string(r)))
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&pattern, `\\+u%04x`, unit)
		}
		pattern.WriteByte('|')
		for _, b := range []byte(string(r)) {
			fmt.Fprintf(&pattern, `%%%02x`, b)
		}
		pattern.WriteString("))")
	}
	return mention{regexp.MustCompile(pattern.String())}
}

// in wants the name to stand apart in text, so that 42 is in users/42 and not in
// 1420. Other bytes, such as Avro's, have nothing between their values.
func (m mention) in(message []byte) bool {
	if bytes.IndexByte(message, 0) >= 0 || !utf8.Valid(message) {
		return m.spellings.Match(bytes.ReplaceAll(message, []byte{0}, nil))
	}
	for from := 0; from < len(message); {
		at := m.spellings.FindIndex(message[from:])
		if at == nil {
			break
		}
		start, end := from+at[0], from+at[1]
		if (end == len(message) || !isAlphanumeric(message[end])) &&
			(start == 0 || !isAlphanumeric(message[start-1]) || escapeBefore.Match(message[max(0, start-len(`\u0000`)):start])) {
			return true
		}
		from = start + 1
	}
	return false
}

func isAlphanumeric(b byte) bool {
	return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9'
}
