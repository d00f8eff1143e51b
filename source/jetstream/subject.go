package jetstream

import (
	"slices"
	"strings"
)

// overlap reports whether some subject matches both patterns. A subject is a
// pattern without wildcards.
func overlap(one, other string) bool {
	for {
		token, rest, more := strings.Cut(one, ".")
		otherToken, otherRest, otherMore := strings.Cut(other, ".")
		switch {
		case token == ">" || otherToken == ">":
			return true
		case token != otherToken && token != "*" && otherToken != "*":
			return false
		case !more || !otherMore:
			return more == otherMore
		}
		one, other = rest, otherRest
	}
}

func overlapsAny(patterns []string, pattern string) bool {
	return slices.ContainsFunc(patterns, func(other string) bool { return overlap(other, pattern) })
}

func disjoint(patterns []string) bool {
	for i, pattern := range patterns {
		if overlapsAny(patterns[:i], pattern) {
			return false
		}
	}
	return true
}
