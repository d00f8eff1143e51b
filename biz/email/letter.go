package email

import (
	"encoding/base64"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/wneessen/go-mail"

	"github.com/belfry-gateway/belfry/internal/mailaddr"
	"github.com/belfry-gateway/belfry/internal/mailtemplate"
)

const (
	maxSubjectCharacters = 200
	// encodedWordBytes makes a word that fits on the line of "Subject:".
	encodedWordBytes = 36
)

// Letter is a message that is ready to leave.
type Letter struct {
	// ID is the Message-ID, without its brackets.
	ID       string
	From, To mailaddr.Address
	mailtemplate.Parts
	// UnsubscribeURL is empty if all of the letter's categories are required.
	UnsubscribeURL string
}

// WriteTo writes the letter's headers and parts.
func (l *Letter) WriteTo(w io.Writer) (int64, error) {
	message := mail.NewMsg(mail.WithNoDefaultUserAgent())
	message.FromMailAddress(l.From.Header())
	message.ToMailAddress(l.To.Header())
	message.SetMessageIDWithValue(l.ID)
	message.Subject(encodeSubject(l.Subject))
	// These two keep out-of-office replies away.
	message.SetGenHeader("Auto-Submitted", "auto-generated")
	message.SetGenHeader(mail.HeaderXAutoResponseSuppress, "OOF, AutoReply")
	if l.UnsubscribeURL != "" {
		message.SetListUnsubscribe(l.UnsubscribeURL)
		message.SetListUnsubscribePost()
	}
	message.SetBodyString(mail.TypeTextPlain, l.Text)
	message.AddAlternativeString(mail.TypeTextHTML, l.HTML)
	return message.WriteTo(w)
}

// encodeSubject also encodes text that only looks like RFC 2047's, which package
// mime leaves alone and a mail program would then decode.
func encodeSubject(subject string) string {
	firstWord, _, _ := strings.Cut(subject, " ")
	// A long first word would be folded onto a line of its own, which some read as a leading space.
	if isASCII(subject) && !strings.Contains(subject, "=?") && len(firstWord) <= encodedWordBytes {
		return subject
	}
	var words []string
	for subject != "" {
		end := min(len(subject), encodedWordBytes)
		for end < len(subject) && !utf8.RuneStart(subject[end]) && end > encodedWordBytes-utf8.UTFMax {
			end--
		}
		words = append(words, "=?utf-8?b?"+base64.StdEncoding.EncodeToString([]byte(subject[:end]))+"?=")
		subject = subject[end:]
	}
	return strings.Join(words, " ")
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII })
}
