// Package identity names tenants and inboxes, and gives each the one encoding
// that every key and channel uses.
package identity

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strconv"
	"unicode"
	"unicode/utf8"
)

// DefaultTenant stands in when a caller names no tenant.
const DefaultTenant = "default"

// MaxNameBytes bounds a tenant's or a user's name.
const MaxNameBytes = 255

// Tenant is one tenant of one app.
type Tenant struct {
	App  string
	Name string
}

// Inbox is one user of one tenant of one app.
type Inbox struct {
	App    string
	Tenant string
	User   string
}

// Inbox returns the inbox of one of the tenant's users.
func (t Tenant) Inbox(user string) Inbox {
	return Inbox{App: t.App, Tenant: t.Name, User: user}
}

// Key encodes the tenant as "<app>:<length of name>:<name>". An app's name has
// no colon, so no two tenants share a key, and none equals an inbox's.
func (t Tenant) Key() string {
	return t.App + ":" + strconv.Itoa(len(t.Name)) + ":" + t.Name
}

// Owner returns the tenant that the inbox belongs to.
func (i Inbox) Owner() Tenant {
	return Tenant{App: i.App, Name: i.Tenant}
}

// Key encodes the inbox as its tenant's key, a colon and the user.
func (i Inbox) Key() string {
	return i.App + ":" + strconv.Itoa(len(i.Tenant)) + ":" + i.Tenant + ":" + i.User
}

// Hash tells inboxes apart in a cursor without disclosing their names.
type Hash [8]byte

// Hash returns the inbox's hash. Cursors hold it, so it must never change.
func (i Inbox) Hash() Hash {
	sum := sha256.Sum256([]byte(i.Key()))
	return Hash(sum[:len(Hash{})])
}

// CheckName says why name cannot be a tenant or a user. The error reads as the
// rest of a sentence that starts with the field's name.
func CheckName(name string) error {
	switch {
	case name == "":
		return errors.New("must not be empty")
	case len(name) > MaxNameBytes:
		return fmt.Errorf("must be at most %d bytes, not %d", MaxNameBytes, len(name))
	case !utf8.ValidString(name):
		return errors.New("must be valid UTF-8")
	}
	for _, r := range name {
		if unicode.IsControl(r) {
			return fmt.Errorf("must not hold a control character (found %U)", r)
		}
	}
	return nil
}

// CheckApp says why name cannot be an app's, in the form that CheckName uses.
func CheckApp(name string) error {
	valid := name != "" && len(name) <= 64
	for _, r := range name {
		valid = valid && (r >= 'a' && r <= 'z' || r >= '0' && r <= '9' || r == '_' || r == '-')
	}
	if !valid {
		return errors.New("must be 1 to 64 of a-z, 0-9, _ and -")
	}
	return nil
}

// IsInteger reports whether a JSON value is an integer, which as a name stands
// for its exact digits.
func IsInteger(jsonValue string) bool {
	digits := jsonValue
	if digits != "" && digits[0] == '-' {
		digits = digits[1:]
	}
	for _, r := range digits {
		if r < '0' || r > '9' {
			return false
		}
	}
	return digits != ""
}
