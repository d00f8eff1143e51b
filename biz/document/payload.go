package document

import (
	"bytes"
	"unicode/utf8"

	"github.com/belfry-gateway/belfry/internal/errs"
)

// Payload copies a value byte for byte, less the white space between tokens.
// It stands one level deep in a document that may nest maxDepth levels.
func (v Value) Payload(field string, maxDepth int) ([]byte, error) {
	if !utf8.Valid(v) {
		return nil, errs.InvalidField.Field(field, "must be valid UTF-8")
	}
	if depth := 1 + v.Depth(); depth > maxDepth {
		return nil, errs.NestingTooDeep.Field(field, "makes the event nest %d levels deep; the limit is %d", depth, maxDepth)
	}
	compact := make([]byte, 0, len(v))
	for i := 0; i < len(v); i++ {
		switch v[i] {
		case ' ', '\t', '\r', '\n':
		case '"':
			end := v.closingQuote(i)
			compact = append(compact, v[i:end+1]...)
			i = end
		default:
			compact = append(compact, v[i])
		}
	}
	return compact, nil
}

// Depth returns how many objects and arrays the value nests.
func (v Value) Depth() int {
	depth, deepest := 0, 0
	for i := 0; i < len(v); i++ {
		switch v[i] {
		case '"':
			i = v.closingQuote(i)
		case '{', '[':
			depth++
			deepest = max(deepest, depth)
		case '}', ']':
			depth--
		}
	}
	return deepest
}

// closingQuote returns the index at which the string that opens at i ends.
func (v Value) closingQuote(i int) int {
	for {
		distance := bytes.IndexByte(v[i+1:], '"')
		if distance < 0 {
			return len(v) - 1
		}
		i += 1 + distance
		if backslashes := i - len(bytes.TrimRight(v[:i], `\`)); backslashes%2 == 0 {
			return i
		}
	}
}
