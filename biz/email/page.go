package email

import (
	"bytes"
	_ "embed"
	"html/template"
)

// State is how far a link has got.
type State string

// The states.
const (
	StateAsking State = "asking"
	StateDone   State = "done"
	// StateGone is for a user who was erased or has another address, or an app that was removed.
	StateGone State = "gone"
	// StateRequired is for categories that became required after the message.
	StateRequired State = "required"
	StateInvalid  State = "invalid"
)

// Page is what the reader of a message sees on following its link.
type Page struct {
	State State
	// Categories and Required are labels. Others stands for inbox.AnyCategory.
	Categories, Required []string
	Others               bool
	SiteURL              string
}

//go:embed page.html
var pageSource string

var pageTemplate = template.Must(template.New("page.html").Parse(pageSource))

// HTML renders the page, which needs no script and loads nothing.
func (p *Page) HTML() ([]byte, error) {
	var page bytes.Buffer
	err := pageTemplate.Execute(&page, p)
	return page.Bytes(), err
}
