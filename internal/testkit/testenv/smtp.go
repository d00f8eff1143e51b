package testenv

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"slices"
	"time"
)

//go:embed smtp.py
var smtpScript string

// The login that an SMTP server demands.
const (
	SMTPUser     = "belfry@example.com"
	SMTPPassword = "p@ss:w/rd #1?%é"
)

// SMTPOptions are all optional: by default a server demands STARTTLS and a password.
type SMTPOptions struct {
	// Security is "starttls", "tls" or "none".
	Security string
	// Open has the server demand no password.
	Open bool
	// Without names ways of logging in that it does not offer, such as "PLAIN".
	Without []string
}

// SMTP is a running aiosmtpd, which keeps its mail across a restart and relays
// none. BELFRY_TEST_AIOSMTPD_PYTHON_BIN selects the Python that has it.
//
// How an address starts decides its fate: "refused" gets 550, as a sender too;
// "relayed" gets 554 for relaying; "greylisted" gets 451 once; "spam" gets 554
// after the content; and the first message to "unanswered" is kept but never confirmed.
type SMTP struct {
	*process
	// Certificate's CertFile is the authority for clients to trust.
	Certificate *Certificate
	options     SMTPOptions
}

// Mail is a message that the server took, as Python's parser reads it.
type Mail struct {
	// From and To are the envelope's.
	From string
	To   []string
	// Headers are decoded, and their names are in lower case.
	Headers             map[string]string
	Text, HTML, Raw     string
	Encrypted, LoggedIn bool
	// Connection numbers the server's connections.
	Connection int
}

// StartSMTP returns a server that the test may break.
func StartSMTP(t TB, options SMTPOptions) *SMTP {
	t.Helper()
	server, err := NewSMTP(options)
	return owned(t, server, err)
}

// NewSMTP starts a server.
func NewSMTP(options SMTPOptions) (*SMTP, error) {
	python, err := aiosmtpdPython()
	if err != nil {
		return nil, err
	}
	base, err := newProcess(python, false)
	if err != nil {
		return nil, err
	}
	if options.Security == "" {
		options.Security = "starttls"
	}
	s := &SMTP{process: base, options: options}
	settings := map[string]any{"Port": s.port, "Security": options.Security, "User": SMTPUser, "Password": SMTPPassword, "Without": options.Without}
	if options.Open {
		settings["Password"] = ""
	}
	argument, err := json.Marshal(settings)
	if err == nil {
		s.Certificate, err = NewCertificate(s.dir)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	s.args, s.probe = []string{"server.py", string(argument)}, s.accepts
	if err := s.startWithFile("server.py", smtpScript); err != nil {
		return nil, err
	}
	return s, nil
}

// aiosmtpdPython prefers Debian's interpreter, since another on PATH does not see Debian's packages.
func aiosmtpdPython() (string, error) {
	const variable = "BELFRY_TEST_AIOSMTPD_PYTHON_BIN"
	if _, err := os.Stat("/usr/lib/python3/dist-packages/aiosmtpd"); err == nil && os.Getenv(variable) == "" {
		return "/usr/bin/python3", nil
	}
	return findBinary("python3", variable)
}

// URL returns the server's address with its login.
func (s *SMTP) URL() string {
	address := url.URL{Scheme: "smtp", Host: s.Addr()}
	if s.options.Security == "tls" {
		address.Scheme = "smtps"
	}
	if !s.options.Open {
		address.User = url.UserPassword(SMTPUser, SMTPPassword)
	}
	return address.String()
}

// Environ returns the variables with which the default app sends through this server.
func (s *SMTP) Environ() []string {
	return []string{
		"BELFRY_SMTP_URL=" + s.URL(), "BELFRY_SMTP_CA_FILE=" + s.Certificate.CertFile,
		"BELFRY_EMAIL_FROM=Shop <news@shop.example>", "BELFRY_SITE_URL=https://shop.example", "BELFRY_PUBLIC_URL=https://belfry.example",
	}
}

// Mail returns the messages so far to an address, or to anyone if that is empty, oldest first.
func (s *SMTP) Mail(t TB, to string) (taken []Mail) {
	t.Helper()
	lines, err := os.ReadFile(s.file("mail.jsonl"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("testenv: %v", err)
	}
	// The last line may be half written.
	for line := range bytes.Lines(lines[:bytes.LastIndexByte(lines, '\n')+1]) {
		var mail Mail
		if err := json.Unmarshal(line, &mail); err != nil {
			t.Fatalf("testenv: %v", err)
		}
		if to == "" || slices.Contains(mail.To, to) {
			taken = append(taken, mail)
		}
	}
	return taken
}

// AwaitMail is Mail, once there are at least count messages.
func (s *SMTP) AwaitMail(t TB, to string, count int) []Mail {
	t.Helper()
	for deadline := time.Now().Add(startTimeout); ; time.Sleep(probePause) {
		taken := s.Mail(t, to)
		if len(taken) >= count {
			return taken
		}
		if time.Now().After(deadline) {
			t.Fatalf("testenv: %d of %d messages to %q came\n%s", len(taken), count, to, s.logTail())
		}
	}
}
