package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func withEmail(environ ...string) []string {
	return with(append([]string{
		"BELFRY_SMTP_URL=smtp://u:hunter2@mail.example.com", "BELFRY_EMAIL_FROM=Shop, Inc. <news@example.com>",
		"BELFRY_SITE_URL=https://example.com", "BELFRY_PUBLIC_URL=https://example.com/belfry/",
	}, environ...)...)
}

func TestSMTPURLs(t *testing.T) {
	for url, want := range map[string]SMTPServer{
		"smtp://mail.example.com":                 {"mail.example.com", 587, "", "", SMTPStartTLS},
		"smtp://10.0.0.1:25/":                     {"10.0.0.1", 25, "", "", SMTPStartTLS},
		"smtp://localhost.example.com":            {"localhost.example.com", 587, "", "", SMTPStartTLS},
		"smtp://relay:25?tls=off":                 {"relay", 25, "", "", SMTPUnencrypted},
		"smtp://[::1]:1025":                       {"::1", 1025, "", "", SMTPLoopback},
		"SMTPS://u:p@localhost":                   {"localhost", 465, "u", "p", SMTPImplicitTLS},
		"smtp://a%40b.c:p%2F%25+@example.com":     {"example.com", 587, "a@b.c", "p/%+", SMTPStartTLS},
		"smtp://a@b.c:p/?#@: é,@example.com:2525": {"example.com", 2525, "a@b.c", "p/?#@: é,", SMTPStartTLS},
	} {
		if got, err := (Email{URL: url}).Server(); err != nil || got != want {
			t.Errorf("%s gave %+v, %v", url, got, err)
		}
	}
	if got, _ := (Email{URL: "smtp://localhost", CAFile: "ca.pem"}).Server(); got.Security != SMTPStartTLS {
		t.Errorf("an authority for a loopback server gave %+v", got)
	}
}

func TestBadEmailSettingsAreNamed(t *testing.T) {
	for variable, want := range map[string]string{
		"BELFRY_SMTP_URL=u:hunter2@example.com":              "must start with smtp://",
		"BELFRY_SMTP_URL=" + devMailbox:                      "must start with smtp://",
		"BELFRY_SMTP_URL=smtp://u:hunter2":                   "not a valid URL",
		"BELFRY_SMTP_URL=smtp://u:hunter2%@example.com":      "write it as %25",
		"BELFRY_SMTP_URL=smtp://hunter2@example.com":         "both a user and a password",
		"BELFRY_SMTP_URL=smtp://example.com:99999":           "port from 1 to 65535",
		"BELFRY_SMTP_URL=smtp://example.com:465":             "write smtps://",
		"BELFRY_SMTP_URL=smtp://example.com?pass=hunter2":    "no parameter but ?tls=off",
		"BELFRY_SMTP_URL=smtps://example.com?tls=off":        "contradicts",
		"BELFRY_SMTP_CA_FILE=missing.pem":                    "BELFRY_SMTP_CA_FILE cannot be read",
		"BELFRY_SMTP_CONNECTIONS=0":                          "more than 0",
		"BELFRY_EMAIL_FROM=":                                 "(BELFRY_EMAIL_FROM) is required",
		"BELFRY_EMAIL_FROM=Shop":                             "BELFRY_EMAIL_FROM must be an e-mail address",
		"BELFRY_SITE_URL=example.com":                        "BELFRY_SITE_URL must start with http",
		"BELFRY_PUBLIC_URL=":                                 "(BELFRY_PUBLIC_URL) is required",
		"BELFRY_PUBLIC_URL=https://u:hunter2@example.com/?a": "must have no user, query",
		"BELFRY_EMAIL_TEMPLATES=missing":                     "missing is not a directory with subject.txt",
	} {
		wantProblems(t, Input{Environ: withEmail(variable)}, want)
	}
}

func TestABadTemplateIsNamedWithItsLine(t *testing.T) {
	for _, test := range []struct{ file, source, want string }{
		{"body.html", "<p>\n{{.Total}\n", "body.html:2"},
		{"body.html", "<p>\n\n{{range .Items}}{{.Titel}}{{end}}", "body.html:3"},
		{"body.html", "<p>\n{{if .More}}<a href=\"{{end}}", "body.html:2"},
		{"body.txt", "Hello\n{{if .More}}{{.Mor}}{{end}}", "body.txt:2"},
		{"subject.txt", "{{(index .Items 1).Title}}", "subject.txt:1"},
		{"subject.txt", "{{upper .Name}}", "subject.txt:1"},
		{"subject.txt", "\n", "subject.txt is empty"},
		{"body.txt", "Gr\xfc\xdfe", "body.txt is not UTF-8"},
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, test.file), []byte(test.source), 0o600); err != nil {
			t.Fatal(err)
		}
		for _, purpose := range []Purpose{ToServe, ToDevelop} {
			wantProblems(t, Input{Purpose: purpose, Environ: withEmail("BELFRY_EMAIL_TEMPLATES=" + dir)}, test.want)
		}
	}
}

func TestAnSMTPPasswordIsNeverShown(t *testing.T) {
	for _, password := range []string{"hunter2", "1/hunter2", "a@hunter2/b", "1?hunter2", "a@hunter2#b", "a@hunter2@b"} {
		for _, setting := range mustLoad(t, Input{Environ: withEmail("BELFRY_SMTP_URL=smtp://u:" + password + "@example.com")}).Settings() {
			if strings.Contains(setting.Value, "hunter2") {
				t.Errorf("%s shows %s", setting.Key, setting.Value)
			}
		}
	}
}

func TestDevKeepsMailAndAReloadKeepsTheServer(t *testing.T) {
	dev, warnings, err := Load(Input{Purpose: ToDevelop, Environ: withEmail()})
	if err != nil || !dev.Apps[DefaultApp].Email.Kept() || len(warnings) != 1 || !strings.Contains(warnings[0], "BELFRY_SMTP_URL is ignored") {
		t.Errorf("got %q, %v", warnings, err)
	}
	running := mustLoad(t, Input{Environ: withEmail()})
	next, pending := running.Reloaded(mustLoad(t, Input{Environ: withEmail("BELFRY_SMTP_URL=")}))
	if next.Apps[DefaultApp].Email != running.Apps[DefaultApp].Email || !slices.Equal(pending, []string{"apps.default.email.url"}) {
		t.Errorf("a reload gave %+v, and %q wait", next.Apps[DefaultApp].Email, pending)
	}
}
