// Package mailtemplate renders e-mail from the default templates or an app's own.
package mailtemplate

import (
	"embed"
	"errors"
	"fmt"
	html "html/template"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	text "text/template"
	"unicode"
	"unicode/utf8"
)

// The files of a directory of templates.
const (
	subjectFile = "subject.txt"
	textFile    = "body.txt"
	htmlFile    = "body.html"
)

//go:embed default
var defaults embed.FS

var functions = text.FuncMap{
	"cut":     Cut,
	"lines":   func(s string) []string { return strings.Split(s, "\n") },
	"initial": initial,
}

type template interface {
	Execute(io.Writer, any) error
}

// Set is one app's templates. It may be used concurrently.
type Set struct{ subject, text, html template }

// Parts are the results of a Set.
type Parts struct{ Subject, Text, HTML string }

// Load takes the templates that dir has, and the defaults for the rest or if dir is empty.
// It tries them on samples. An error in one names its file and line.
func Load(dir string) (*Set, error) {
	sources, err := read(dir)
	if err != nil {
		return nil, err
	}
	var set Set
	if set.subject, err = text.New(subjectFile).Funcs(functions).Parse(sources[subjectFile]); err != nil {
		return nil, err
	}
	if set.text, err = text.New(textFile).Funcs(functions).Parse(sources[textFile]); err != nil {
		return nil, err
	}
	if set.html, err = html.New(htmlFile).Funcs(functions).Parse(sources[htmlFile]); err != nil {
		return nil, err
	}
	for _, sample := range samples() {
		if _, err := set.Render(sample); err != nil {
			return nil, err
		}
	}
	return &set, nil
}

func read(dir string) (map[string]string, error) {
	sources, replaced := map[string]string{}, false
	for _, name := range []string{subjectFile, textFile, htmlFile} {
		source, _ := defaults.ReadFile("default/" + name) // it is embedded
		if dir != "" {
			own, err := os.ReadFile(filepath.Join(dir, name))
			if err == nil {
				source, replaced = own, true
			} else if !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
		}
		if !utf8.Valid(source) {
			return nil, fmt.Errorf("%s is not UTF-8", name)
		}
		if sources[name] = strings.TrimPrefix(string(source), "\uFEFF"); strings.TrimSpace(sources[name]) == "" {
			return nil, fmt.Errorf("%s is empty", name)
		}
	}
	if dir != "" && !replaced {
		return nil, fmt.Errorf("%s is not a directory with %s, %s or %s", dir, subjectFile, textFile, htmlFile)
	}
	return sources, nil
}

// Render fills in the templates.
func (s *Set) Render(mail *Mail) (Parts, error) {
	var results [3]strings.Builder
	for i, each := range []template{s.subject, s.text, s.html} {
		if err := each.Execute(&results[i], mail); err != nil {
			return Parts{}, err
		}
	}
	return Parts{Subject: results[0].String(), Text: results[1].String(), HTML: results[2].String()}, nil
}

// Cut shortens s to at most so many characters, the last of them an ellipsis.
func Cut(characters int, s string) string {
	count, kept := 0, 0
	for at := range s {
		if count++; count == characters {
			kept = at
		} else if count > characters {
			return strings.TrimRightFunc(s[:kept], unicode.IsSpace) + "…"
		}
	}
	return s
}

// initial is the first letter or digit, as a capital.
func initial(name string) string {
	for _, r := range name {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return string(unicode.ToUpper(r))
		}
	}
	return ""
}
