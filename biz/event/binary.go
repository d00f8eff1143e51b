package event

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/belfry-gateway/belfry/biz/document"
	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/internal/errs"
)

// Attribute is a header of a CloudEvent in binary mode, less its protocol's
// prefix and escaping.
type Attribute struct{ Name, Value string }

var (
	quotedString = regexp.MustCompile(`^"((?:[^"\\]|\\.)*)"$`)
	quotedPair   = regexp.MustCompile(`\\(.)`)
)

// UnescapeAttribute reads the value of a ce- header, as HTTP and NATS have them.
func UnescapeAttribute(value string) string {
	if quoted := quotedString.FindStringSubmatch(value); quoted != nil {
		value = quotedPair.ReplaceAllString(quoted[1], "$1")
	}
	if decoded, err := url.PathUnescape(value); err == nil {
		return decoded
	}
	// The official Go SDK encodes nothing, and sends "50% off" as it is.
	return value
}

// Binary is a CloudEvent whose attributes are a message's headers, and whose
// data is its body.
type Binary struct {
	Attributes  []Attribute
	ContentType string
	Data        []byte
}

// Structured returns the same event as JSON, for Parse.
func (b Binary) Structured(limits *config.Limits) ([]byte, error) {
	// Escaping could make too large a body six times as large.
	if err := checkSize(b.Data, nil, limits); err != nil {
		return nil, err
	}
	var object structured
	hasVersion := false
	for _, attribute := range b.Attributes {
		switch name := strings.ToLower(attribute.Name); {
		case attribute.Value == "", name == "data", name == "data_base64":
		case name == "datacontenttype":
			b.ContentType = cmp.Or(b.ContentType, attribute.Value)
		default:
			hasVersion = hasVersion || name == "specversion"
			object.addText(name, attribute.Value)
		}
	}
	if !hasVersion {
		return nil, errs.MissingField.Field("specversion", "is required among a CloudEvent's headers, as 1.0")
	}
	switch data := document.Trim(b.Data); {
	case len(b.Data) == 0:
	case formatOf(b.ContentType) == formatText:
		object.addText("data", string(b.Data))
	case json.Valid(data):
		object.add("data", data)
	case formatOf(b.ContentType) == formatJSON:
		return nil, errs.MalformedJSON.Field("data", "is not the JSON that its content type says")
	default:
		object.addText("datacontenttype", b.ContentType)
		object.addText("data_base64", base64.StdEncoding.EncodeToString(b.Data))
	}
	return append(object.json, '}'), object.err
}

// structured is an object that is still open, or the first error in writing it.
type structured struct {
	json []byte
	err  error
}

func (s *structured) add(name string, value []byte) {
	separator := byte(',')
	if len(s.json) == 0 {
		separator = '{'
	}
	// Broken text becomes U+FFFD, which no known attribute has.
	s.json, _ = jsontext.AppendQuote(append(s.json, separator), name)
	s.json = append(append(s.json, ':'), value...)
}

func (s *structured) addText(name, text string) {
	if !utf8.ValidString(text) && s.err == nil {
		s.err = errs.InvalidField.Field(errs.Excerpt(name), "must be valid UTF-8")
	}
	quoted, _ := jsontext.AppendQuote(nil, text) // checked above
	s.add(name, quoted)
}

// format is what a content type says of a CloudEvent's data.
type format int

const (
	formatUnstated format = iota
	formatJSON
	formatText
	formatBytes
)

func formatOf(contentType string) format {
	mediaType, _, _ := strings.Cut(strings.ToLower(contentType), ";")
	kind, subtype, _ := strings.Cut(strings.TrimSpace(mediaType), "/")
	switch syntax := subtype[strings.LastIndexByte(subtype, '+')+1:]; {
	case kind == "", syntax == "x-www-form-urlencoded": // curl says that of any body
		return formatUnstated
	case syntax == "json":
		return formatJSON
	case kind == "text", syntax == "xml":
		return formatText
	}
	return formatBytes
}
