// Package mailaddr reads e-mail addresses as people write them.
package mailaddr

import (
	"errors"
	"fmt"
	"net/mail"
	"strings"
	"unicode"

	"golang.org/x/net/idna"
)

// RFC 5321 sets the first two.
const (
	maxAddressBytes = 254
	maxLocalBytes   = 64
	maxNameBytes    = 255
)

var (
	errMalformed = errors.New("must be an e-mail address, as in ana@example.com")
	errSeveral   = errors.New("must be one e-mail address, not several")

	domains = idna.New(idna.MapForLookup(), idna.BidiRule(), idna.VerifyDNSLength(true))
)

// Address is a mailbox and its owner's name.
type Address struct {
	Name string
	// Email has its domain in lower case, and parses to itself.
	Email string
	// Domain is in ASCII.
	Domain string
	local  string
}

// Parse takes "ana@example.com", "mailto:ana@example.com" or "Souza, Ana <ana@example.com>".
// Its error continues a sentence that starts with a field's name, and quotes nothing.
func Parse(text string) (address Address, err error) {
	name, bare := splitName(trim(text))
	if strings.Contains(name, "@") && strings.ContainsAny(name, ",;<") {
		return address, errSeveral
	}
	if scheme, rest, found := strings.Cut(bare, ":"); found && strings.EqualFold(scheme, "mailto") {
		bare = rest
	}
	list, err := mail.ParseAddressList(strings.TrimSuffix(bare, "."))
	switch {
	case len(list) > 1, err != nil && strings.Count(bare, "@") > 1 && strings.ContainsAny(bare, ",; "):
		return address, errSeveral
	case len(list) == 0, strings.ContainsFunc(bare, isInvisible):
		return address, errMalformed
	}
	at := strings.LastIndexByte(list[0].Address, '@')
	address.local = list[0].Address[:at]
	if address.Domain, err = domains.ToASCII(list[0].Address[at+1:]); err != nil || !isWhole(address.Domain) {
		return address, errors.New("must end in a whole domain, as in ana@example.com")
	}
	if len(address.local) > maxLocalBytes || len(address.local)+1+len(address.Domain) > maxAddressBytes {
		return address, fmt.Errorf("must be at most %d bytes, with at most %d before the @", maxAddressBytes, maxLocalBytes)
	}
	readable, _ := domains.ToUnicode(address.Domain) // it has just been checked
	address.Email = strings.Trim((&mail.Address{Address: address.local + "@" + readable}).String(), "<>")
	if address.Name, err = Name(name); err != nil {
		return address, fmt.Errorf("has a name that %w", err)
	}
	return address, nil
}

// splitName is laxer than RFC 5322, by which a name with a comma needs quotes.
func splitName(text string) (name, bare string) {
	open := strings.LastIndexByte(text, '<')
	if open < 0 || !strings.HasSuffix(text, ">") {
		return "", text
	}
	name, bare = text[:open], trim(text[open+1:len(text)-1])
	if strict, err := mail.ParseAddress(text); err == nil {
		name = strict.Name
	}
	return name, bare
}

func isWhole(domain string) bool {
	return domain == "localhost" || strings.Contains(domain, ".") && !strings.HasSuffix(domain, ".")
}

// trim also removes what copying from a page leaves around an address.
func trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return r == ' ' || isInvisible(r) })
}

func isInvisible(r rune) bool { return !unicode.IsPrint(r) }

// OneLine makes text fit for a header: each run of spaces and control characters becomes one space.
func OneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}

// Name puts a person's name on one line. Its error is like Parse's.
func Name(text string) (string, error) {
	name := OneLine(text)
	if len(name) > maxNameBytes {
		return "", fmt.Errorf("must be at most %d bytes, not %d", maxNameBytes, len(name))
	}
	return name, nil
}

// Header returns the address as mail servers take it.
func (a Address) Header() *mail.Address {
	// Mail programs decode =?...?= even in quotes. An invisible joiner keeps it text.
	return &mail.Address{Name: strings.ReplaceAll(a.Name, "=?", "=\u2060?"), Address: a.local + "@" + a.Domain}
}
