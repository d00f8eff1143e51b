package email

import (
	"context"
	"crypto/tls"
	"net"
	netmail "net/mail"
	"strconv"
	"time"

	"github.com/wneessen/go-mail"
	"github.com/wneessen/go-mail/smtp"

	"github.com/belfry-gateway/belfry/internal/config"
)

const quitTimeout = time.Second

// connection is a session that has logged in. Only drop may be called concurrently.
type connection struct {
	socket    net.Conn
	client    *smtp.Client
	idleSince time.Time
}

// dial opens the socket itself, because go-mail heeds no context once it has
// one, and leaves it open after a failed login.
func (s *Server) dial(ctx context.Context, greeting string) (*connection, error) {
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(s.address.Host, strconv.Itoa(s.address.Port)))
	if err != nil {
		return nil, err
	}
	c := &connection{socket: socket}
	defer context.AfterFunc(ctx, c.drop)()

	policy := mail.NoTLS
	switch s.address.Security {
	case config.SMTPStartTLS:
		policy = mail.TLSMandatory
	case config.SMTPLoopback:
		policy = mail.TLSOpportunistic
	case config.SMTPImplicitTLS:
		socket = tls.Client(socket, s.tls)
	case config.SMTPUnencrypted:
	}
	options := []mail.Option{
		mail.WithTLSPolicy(policy), mail.WithTLSConfig(s.tls), mail.WithTimeout(s.timeout), mail.WithHELO(greeting),
		mail.WithDialContextFunc(func(context.Context, string, string) (net.Conn, error) { return socket, nil }),
	}
	if s.address.User != "" {
		// The policy has already decided whether the password may go unencrypted.
		options = append(options, mail.WithOpportunisticSMTPAuth(mail.SMTPAuthPlainNoEnc, mail.SMTPAuthLoginNoEnc),
			mail.WithUsername(s.address.User), mail.WithPassword(s.address.Password))
	}
	dialer, err := mail.NewClient(s.address.Host, options...)
	if err == nil {
		c.client, err = dialer.DialToSMTPClientWithContext(ctx)
	}
	if err != nil {
		c.drop()
		return nil, err
	}
	return c, nil
}

// send returns the stage at which it ended.
func (c *connection) send(letter *Letter, timeout time.Duration) (stage, error) {
	if err := c.client.UpdateDeadline(timeout); err != nil {
		return stageSender, err
	}
	if err := c.client.Mail(envelope(letter.From.Header().Address)); err != nil {
		return stageSender, err
	}
	to := letter.To.Header().Address
	if able, _ := c.client.Extension("SMTPUTF8"); !able && !isASCII(to) {
		return stageRecipient, errNeedsUTF8
	}
	if err := c.client.Rcpt(envelope(to)); err != nil {
		return stageRecipient, err
	}
	content, err := c.client.Data()
	if err != nil {
		return stageContent, err
	}
	if _, err := letter.WriteTo(content); err != nil {
		return stageContent, err
	}
	return stageContent, content.Close()
}

func envelope(address string) string { return (&netmail.Address{Address: address}).String() }

func (c *connection) drop() { c.socket.Close() }

func (c *connection) quit() {
	if c.client.UpdateDeadline(quitTimeout) == nil {
		_ = c.client.Quit() // only a courtesy
	}
	c.drop()
}
