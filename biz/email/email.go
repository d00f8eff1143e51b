// Package email is the e-mail channel. It writes a message, makes one attempt
// to hand it over, and serves the link by which its reader unsubscribes.
package email

import (
	"cmp"
	"context"
	"fmt"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/internal/link"
	"github.com/belfry-gateway/belfry/internal/mailaddr"
	"github.com/belfry-gateway/belfry/internal/mailtemplate"
)

// Transport takes letters. It may be called concurrently.
type Transport interface {
	Send(ctx context.Context, letter *Letter) inbox.Result
}

// Channel implements inbox.Channel for one app.
type Channel struct {
	app       func() *config.App
	settings  config.Email
	from      mailaddr.Address
	templates *mailtemplate.Set
	links     *link.Signer
	transport Transport
}

// New returns an app's channel. It calls app again for the categories, which a reload may change.
func New(app func() *config.App, links *link.Signer, transport Transport) (*Channel, error) {
	c := &Channel{app: app, settings: app().Email, links: links, transport: transport}
	var err error
	if c.from, err = mailaddr.Parse(c.settings.From); err != nil {
		return nil, fmt.Errorf("from %w", err)
	}
	if c.templates, err = mailtemplate.Load(c.settings.Templates); err != nil {
		return nil, fmt.Errorf("templates: %w", err)
	}
	return c, nil
}

// Deliver implements inbox.Channel.
func (c *Channel) Deliver(ctx context.Context, message *inbox.Message) inbox.Result {
	letter, err := c.write(message)
	if err != nil {
		return inbox.Result{Err: err, Permanent: true}
	}
	return c.transport.Send(ctx, letter)
}

func (c *Channel) write(message *inbox.Message) (*Letter, error) {
	profile, app := message.Contact.Profile, c.app()
	to, err := mailaddr.Parse(profile.Email)
	if err != nil {
		return nil, fmt.Errorf("the profile's email %w", err)
	}
	to.Name = mailaddr.OneLine(profile.Name)

	site := c.settings.SiteURL
	if site == "" && c.settings.Kept() {
		site = c.links.PublicURL()
	}
	total := max(message.Total, len(message.Items))
	data := &mailtemplate.Mail{
		App: app.Name, Tenant: message.Inbox.Tenant, User: message.Inbox.User, Name: to.Name, Email: to.Email,
		Sender: cmp.Or(c.from.Name, c.from.Domain), SiteURL: site,
		Items: showItems(message, app, site), Total: total, More: total - len(message.Items),
		UnsubscribeURL: unsubscribeURL(c.links, message, app),
	}
	parts, err := c.templates.Render(data)
	if err != nil {
		return nil, err
	}
	parts.Subject = mailtemplate.Cut(maxSubjectCharacters, mailaddr.OneLine(parts.Subject))
	return &Letter{ID: message.ID + "@" + c.from.Domain, From: c.from, To: to, Parts: parts, UnsubscribeURL: data.UnsubscribeURL}, nil
}
