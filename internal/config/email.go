package config

import (
	"cmp"
	"errors"
	"net/url"
	"strconv"
	"strings"

	"github.com/belfry-gateway/belfry/internal/mailaddr"
	"github.com/belfry-gateway/belfry/internal/mailtemplate"
)

const (
	// devMailbox stands in Email.URL for the mailbox of `belfry dev`. No setting can have this value.
	devMailbox  = "mailbox"
	devFrom     = "Belfry <belfry@localhost>"
	smtpExample = "smtp://user:password@mail.example.com:587"
)

// Email is how an app's e-mail looks and leaves.
type Email struct {
	URL string `yaml:"url"`
	// CAFile has authorities to trust beside the system's.
	CAFile string `yaml:"ca_file"`
	// Connections is the most that one replica has to the server.
	Connections int    `yaml:"connections"`
	From        string `yaml:"from"`
	// SiteURL is what items' relative links are relative to.
	SiteURL string `yaml:"site_url"`
	// Templates is a directory.
	Templates string `yaml:"templates"`
}

func defaultEmail() Email { return Email{Connections: 4} }

// Keep has mail go to the mailbox of `belfry dev`, and to no server.
func (e *Email) Keep() { e.URL, e.CAFile, e.From = devMailbox, "", cmp.Or(e.From, devFrom) }

// Kept reports whether Keep was called.
func (e Email) Kept() bool { return e.URL == devMailbox }

// SMTPSecurity is how a connection to a mail server is encrypted.
type SMTPSecurity int

// The kinds of SMTPSecurity.
const (
	SMTPStartTLS SMTPSecurity = iota
	SMTPImplicitTLS
	// SMTPLoopback uses STARTTLS if it is offered, with any certificate.
	SMTPLoopback
	SMTPUnencrypted
)

// SMTPServer is what Email.URL says.
type SMTPServer struct {
	Host           string
	Port           int
	User, Password string
	Security       SMTPSecurity
}

// Server reads the URL. Its error continues a sentence, and quotes nothing of the URL.
func (e Email) Server() (server SMTPServer, err error) {
	scheme, rest, _ := strings.Cut(e.URL, "://")
	switch strings.ToLower(scheme) {
	case "smtp":
		server.Port = 587
	case "smtps":
		server.Port, server.Security = 465, SMTPImplicitTLS
	default:
		return server, errors.New("must start with smtp:// or smtps://, as in " + smtpExample)
	}
	// Providers' passwords have slashes and their users an @, so all before the last @ is the login.
	if at := strings.LastIndexByte(rest, '@'); at >= 0 {
		if server.User, server.Password, err = readLogin(rest[:at]); err != nil {
			return server, err
		}
		rest = rest[at+1:]
	}
	parsed, err := url.Parse("//" + rest)
	if err != nil || parsed.Hostname() == "" || strings.Trim(parsed.Path, "/")+parsed.Fragment != "" {
		return server, errors.New("is not a valid URL such as " + smtpExample)
	}
	server.Host = parsed.Hostname()
	if parsed.Port() != "" {
		if server.Port, err = strconv.Atoi(parsed.Port()); err != nil || server.Port < 1 || server.Port > 65535 {
			return server, errors.New("must have a port from 1 to 65535")
		}
	}
	implicit := server.Security == SMTPImplicitTLS
	switch query := strings.ToLower(parsed.RawQuery); {
	case query != "" && query != "tls=off":
		err = errors.New("takes no parameter but ?tls=off")
	case query != "" && (implicit || e.CAFile != ""):
		err = errors.New("has ?tls=off, which contradicts smtps:// and a ca_file")
	case query != "":
		server.Security = SMTPUnencrypted
	case !implicit && server.Port == 465:
		err = errors.New("has port 465, where a server speaks TLS from the start: write smtps://")
	case !implicit && IsLoopback(server.Host) && e.CAFile == "":
		server.Security = SMTPLoopback
	}
	return server, err
}

func readLogin(login string) (user, password string, err error) {
	user, password, _ = strings.Cut(login, ":")
	user, userErr := url.PathUnescape(user)
	password, err = url.PathUnescape(password)
	switch {
	case userErr != nil || err != nil:
		return "", "", errors.New("has a % in its login that starts no escape; write it as %25")
	case user == "" || password == "":
		return "", "", errors.New("needs both a user and a password, or neither, as in " + smtpExample)
	}
	return user, password, nil
}

func (l *loader) checkEmail(cfg *Config, purpose Purpose) {
	for _, name := range sortedKeys(cfg.Apps) {
		email, key := cfg.Apps[name].Email, "apps."+name+".email"
		l.checkBaseURL(key+".site_url", email.SiteURL)
		if _, err := mailaddr.Parse(email.From); err != nil && email.From != "" {
			l.fail(key+".from", "%v", err)
		}
		// The files may be on the server alone.
		if email.Templates != "" && (purpose == ToServe || purpose == ToDevelop) {
			if _, err := mailtemplate.Load(email.Templates); err != nil {
				l.fail(key+".templates", "cannot be used: %v", err)
			}
		}
		if email.URL == "" || purpose == ToDevelop {
			continue
		}
		if _, err := email.Server(); err != nil {
			l.fail(key+".url", "%v", err)
		}
		if purpose == ToServe {
			l.needForEmail(key, email, cfg.PublicURL)
		}
	}
}

func (l *loader) needForEmail(key string, email Email, publicURL string) {
	l.checkAuthorities(key+".ca_file", email.CAFile)
	if email.From == "" {
		l.fail(key+".from", "is required with an SMTP URL, as in Shop <news@shop.example.com>")
	}
	if email.SiteURL == "" {
		l.warn(key+".site_url", "is not set, so e-mail leaves out the links that are relative")
	}
	if publicURL == "" {
		l.fail("public_url", "is required with %s, for the link that unsubscribes", bothNames(key+".url"))
	} else if parsed, err := url.Parse(publicURL); err == nil && parsed.Scheme == "http" && !IsLoopback(parsed.Hostname()) {
		l.warn("public_url", "is not https, so mail programs will not offer their own button to unsubscribe")
	}
}

// keepMail has `belfry dev` send none, whatever the settings say.
func (l *loader) keepMail(cfg *Config) {
	for _, name := range sortedKeys(cfg.Apps) {
		email := &cfg.Apps[name].Email
		if email.URL != "" {
			l.warn("apps."+name+".email.url", "is ignored: `belfry dev` keeps its mail, and shows it at /dev/mail/")
		}
		email.Keep()
	}
}
