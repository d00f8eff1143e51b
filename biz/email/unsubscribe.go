package email

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/belfry-gateway/belfry/biz/preferences"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/internal/errs"
	"github.com/belfry-gateway/belfry/internal/identity"
	"github.com/belfry-gateway/belfry/internal/link"
)

// A link's data is a digest of the address, and then the categories, with a NUL between two.
const (
	unsubscribePath                 = "/v1/email/unsubscribe"
	unsubscribePurpose link.Purpose = "unsubscribe"
	addressDigestBytes              = 8
	// maxURLBytes keeps the header within a line of RFC 5322, since a URL cannot be folded.
	maxURLBytes = 970
)

func addressDigest(address string) []byte {
	sum := sha256.Sum256([]byte(strings.ToLower(address)))
	return sum[:addressDigestBytes]
}

// unsubscribeURL returns "" for a message whose categories are all required.
// AnyCategory stands for what preferences cannot name, and for what does not fit.
func unsubscribeURL(links *link.Signer, message *inbox.Message, app *config.App) string {
	sign := func(categories ...string) string {
		data := append(addressDigest(message.Contact.Profile.Email), strings.Join(categories, "\x00")...)
		return links.URL(unsubscribePath, unsubscribePurpose, message.Inbox, data)
	}
	var named, rest []string
	for _, name := range message.Categories {
		switch {
		case app.Categories[name].Required:
		case name == inbox.AnyCategory || config.CheckCategory(name) != nil,
			len(sign(slices.Concat(named, []string{name, inbox.AnyCategory})...)) > maxURLBytes:
			rest = []string{inbox.AnyCategory}
		default:
			named = append(named, name)
		}
	}
	if len(named)+len(rest) == 0 {
		return ""
	}
	return sign(slices.Concat(named, rest)...)
}

// Store is what unsubscribing needs of a store.
type Store interface {
	inbox.Contacts
	inbox.Linker
}

// Unsubscriber serves the link in each message.
type Unsubscriber struct {
	Links *link.Signer
	Store Store
	// App returns nil for one that is not configured.
	App func(name string) *config.App
}

// request is what a valid link asks for.
type request struct {
	inbox   identity.Inbox
	app     *config.App
	address []byte
	// categories leaves out those that have become required.
	categories []string
}

// read returns a request, or the page to show instead.
func (u *Unsubscriber) read(token string) (*request, *Page) {
	id, data, err := u.Links.Verify(unsubscribePurpose, token)
	if err != nil || len(data) < addressDigestBytes {
		return nil, &Page{State: StateInvalid}
	}
	r := &request{inbox: id, app: u.App(id.App), address: data[:addressDigestBytes]}
	if r.app == nil {
		return nil, &Page{State: StateGone}
	}
	r.categories = slices.DeleteFunc(strings.Split(string(data[addressDigestBytes:]), "\x00"),
		func(name string) bool { return r.app.Categories[name].Required })
	if len(r.categories) == 0 {
		return nil, r.page(StateRequired)
	}
	return r, nil
}

// Ask returns the page with the button. It does not touch the store.
func (u *Unsubscriber) Ask(token string) *Page {
	r, instead := u.read(token)
	if instead != nil {
		return instead
	}
	return r.page(StateAsking)
}

// Unsubscribe turns e-mail off for the link's categories, as long as the user
// has the address that the link was sent to. It may be repeated.
func (u *Unsubscriber) Unsubscribe(ctx context.Context, token string) (*Page, error) {
	r, instead := u.read(token)
	if instead != nil {
		return instead, nil
	}
	contact, err := u.Store.Contact(ctx, r.inbox)
	if err != nil {
		return nil, err
	}
	if !bytes.Equal(addressDigest(contact.Profile.Email), r.address) {
		return &Page{State: StateGone}, nil
	}
	patch, err := r.patch()
	if err != nil {
		return nil, err
	}
	_, err = u.Store.PatchExistingPreferences(ctx, r.inbox, patch.JSON, patch.Check)
	if _, full := errors.AsType[*errs.Error](err); full {
		// Preferences have no room for these entries, but nobody is refused the way out.
		r.categories = []string{inbox.AnyCategory}
		if patch, err = r.patch(); err == nil {
			_, err = u.Store.PatchExistingPreferences(ctx, r.inbox, patch.JSON, nil)
		}
	}
	if errors.Is(err, inbox.ErrNoInbox) {
		return &Page{State: StateGone}, nil
	}
	return r.page(StateDone), err
}

func (r *request) patch() (preferences.Patch, error) {
	switches := map[string]map[string]bool{}
	for _, name := range r.categories {
		switches[name] = map[string]bool{"email": false}
	}
	encoded, _ := json.Marshal(map[string]any{"categories": switches}) // maps, strings and booleans always encode
	return preferences.Parse(encoded, r.app)
}

func (r *request) page(state State) *Page {
	page := &Page{State: state, SiteURL: r.app.Email.SiteURL}
	for _, name := range r.categories {
		if name == inbox.AnyCategory {
			page.Others = true
		} else {
			page.Categories = append(page.Categories, cmp.Or(r.app.Categories[name].Label, name))
		}
	}
	for name, category := range r.app.Categories {
		if category.Required {
			page.Required = append(page.Required, cmp.Or(category.Label, name))
		}
	}
	slices.Sort(page.Required)
	return page
}
