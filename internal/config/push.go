package config

import (
	"net/mail"
	"net/url"
	"strings"

	"github.com/belfry-gateway/belfry/internal/origin"
	"github.com/belfry-gateway/belfry/internal/pushkey"
)

// Push is how an app sends Web Push. It is off without a PrivateKey.
type Push struct {
	PrivateKey string `yaml:"private_key"`
	// Subject tells a push service how to reach the operator.
	Subject string `yaml:"subject"`
	// AllowedOrigins are the only ones that a subscription's endpoint may have.
	AllowedOrigins []string `yaml:"allowed_origins"`
}

// defaultPush allows the push services of Chrome, Firefox, Safari and Edge.
func defaultPush() Push {
	return Push{AllowedOrigins: []string{
		"https://fcm.googleapis.com", "https://*.push.services.mozilla.com", "https://*.push.apple.com", "https://*.notify.windows.com",
	}}
}

func (l *loader) checkPush(key string, push *Push) {
	if push.PrivateKey != "" {
		if _, _, err := pushkey.Parse(push.PrivateKey); err != nil {
			l.fail(key+".private_key", "%v; `belfry push-key` makes one", err)
		}
		if push.Subject == "" {
			l.fail(key+".subject", "is required with a push key, as in mailto:ops@example.com: push services use it to reach you")
		}
		if len(push.AllowedOrigins) == 0 {
			l.fail(key+".allowed_origins", "is empty, so no browser could subscribe; leave it out to allow the usual push services")
		}
	}
	if subject, valid := pushSubject(push.Subject); valid {
		push.Subject = subject
	} else if push.Subject != "" {
		l.fail(key+".subject", "must be an e-mail address or an https URL, as in mailto:ops@example.com, not %.100q", push.Subject)
	}
	for i, text := range push.AllowedOrigins {
		scheme, _, _ := strings.Cut(strings.ToLower(text), "://")
		switch _, err := origin.Parse(text); {
		case text == origin.Any:
			l.fail(item(key+".allowed_origins", i), "must not be a bare *, with which any user could make Belfry call any address")
		case err != nil:
			l.fail(item(key+".allowed_origins", i), "has %.100q, which %v", text, err)
		case scheme != "https" && scheme != "http":
			l.fail(item(key+".allowed_origins", i), "has %.100q, which must start with https:// or http://", text)
		}
	}
}

// pushSubject returns the URI for a subject, which may be a bare address.
func pushSubject(text string) (uri string, valid bool) {
	if site, err := url.Parse(text); err == nil && site.Scheme == "https" {
		return text, site.Host != ""
	}
	address, err := mail.ParseAddress(strings.TrimPrefix(text, "mailto:"))
	if err != nil {
		return "", false
	}
	return "mailto:" + address.Address, true
}
