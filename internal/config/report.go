package config

import (
	"fmt"
	"strings"
)

// report gathers problems, and remembers where each key was set so that it can
// point there. A key is a path such as apps.shop.jwt.secrets.
type report struct {
	places   map[string]place
	failed   map[string]bool
	problems Problems
	warnings []string
}

// place is a line of the file or a variable.
type place struct {
	line     string
	variable string
}

func newReport() *report {
	return &report{places: map[string]place{}, failed: map[string]bool{}}
}

// fail records the first problem of a key. format continues a sentence that
// starts with the key's name.
func (r *report) fail(key, format string, args ...any) {
	if !r.failed[key] {
		r.failed[key] = true
		r.problems = append(r.problems, r.name(key)+" "+fmt.Sprintf(format, args...))
	}
}

func (r *report) warn(key, format string, args ...any) {
	r.warnings = append(r.warnings, r.name(key)+" "+fmt.Sprintf(format, args...))
}

// name calls a key what its user called it. An absent key is placed at the
// nearest section that is present.
func (r *report) name(key string) string {
	for enclosing := key; enclosing != ""; enclosing = enclosing[:max(strings.LastIndexAny(enclosing, ".["), 0)] {
		at := r.places[enclosing]
		if at.variable != "" {
			return at.variable
		}
		if at.line != "" {
			return at.line + ": " + key
		}
	}
	return bothNames(key)
}

// bothNames names a key along with its variable, if it has one.
func bothNames(key string) string {
	for _, v := range variables {
		if v.key == key {
			return fmt.Sprintf("%s (%s)", key, v.name)
		}
	}
	return key
}

// nearest returns the candidate that name may be a slip for, or "".
func nearest(name string, candidates []string) string {
	best, bestDistance := "", min(3, len(name)/2)
	for _, candidate := range candidates {
		if d := editDistance(strings.ToLower(name), strings.ToLower(candidate)); d < bestDistance {
			best, bestDistance = candidate, d
		}
	}
	return best
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
