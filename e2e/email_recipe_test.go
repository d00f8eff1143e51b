package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/belfry-gateway/belfry/internal/testkit/testbrowser"
	"github.com/belfry-gateway/belfry/internal/testkit/testenv"
	"github.com/belfry-gateway/belfry/internal/testkit/testgateway"
)

// The page's commands, settings and template run as they stand, but for the addresses and the wait.
func TestEmailRecipe(t *testing.T) {
	t.Parallel()
	page, pageErr := os.ReadFile("../docs/email.md")
	binary, binaryErr := testgateway.Binary()
	address, err := testgateway.FreeAddr()
	must(t, errors.Join(pageErr, binaryErr, err))
	smtp, dir, base := testenv.StartSMTP(t, testenv.SMTPOptions{}), t.TempDir(), "http://"+address
	block := func(language string) string {
		text := regexp.MustCompile("(?s)```" + language + "\n(.*?)```").FindSubmatch(page)[1]
		return strings.NewReplacer("http://127.0.0.1:8080", base, `"5s"`, `"2s"`, "smtp://user:password@mail.example.com:587", "'"+smtp.URL()+"'").Replace(string(text))
	}
	must(t, os.WriteFile(filepath.Join(dir, "body.html"), []byte(block("html")), 0o600))
	shell := workplace{dir: dir, env: []string{"BELFRY_DATA_DIR=data", "BELFRY_API_KEY=" + mainApp.APIKey, "BELFRY_EMAIL_TEMPLATES=."}}
	must(t, contains(shell.run(t, "sh", "-aec", block("env")+binary+" check-config"), "The settings are valid"))

	d := launchDev(t, &testgateway.Gateway{URL: base, Process: &testgateway.Process{
		Dir: t.TempDir(), Command: []string{binary, "dev"}, Probe: base + "/readyz",
		Env: []string{
			"BELFRY_LISTEN=" + address, "BELFRY_ADMIN_LISTEN=:0", "BELFRY_API_KEY=" + mainApp.APIKey,
			"BELFRY_SMTP_URL=" + smtp.URL(), "BELFRY_EMAIL_TEMPLATES=" + dir, "BELFRY_DIGEST_INTERVAL=1s",
		},
	}})
	tab := testbrowser.Start(t, patience)
	shows := func(fragments ...string) {
		t.Helper()
		d.eventually(t, func() error {
			text, err := chromedp.Run(tab, chromedp.Evaluate[string]("document.body.innerText"))
			return errors.Join(err, contains(text, fragments...))
		})
	}
	evaluate := func(script string) string {
		t.Helper()
		result, err := chromedp.Run(tab, chromedp.Evaluate[string](script))
		must(t, err)
		return result
	}

	must(t, chromedp.Do(tab, chromedp.Navigate(base+"/dev/mail")))
	shows("No mail yet")
	shell.run(t, "sh", "-ec", block("sh"))
	shows("Ana mentioned you in task 13", "Bo Lindqvist <bo@example.com>")
	must(t, chromedp.Do(tab, chromedp.Navigate(evaluate(`document.querySelector("iframe").src`))))
	shows("Hello Bo Lindqvist", "Can you check the dates?")
	if origin := evaluate("window.origin"); origin != "null" {
		t.Errorf("a message has the origin %s", origin)
	}
	must(t, chromedp.Do(tab, chromedp.Navigate(evaluate(`[...document.links].at(-1).href`))))
	shows("Unsubscribe?", "Mentions")
	evaluate(`String(document.querySelector("button").click())`)
	shows("You are unsubscribed")
	d.call(t, "GET", "/v1/inbox/preferences?user=42", "").expect(t, 200, `"mentions":{"email":false}`)
	if sent := smtp.Mail(t, ""); len(sent) > 0 {
		t.Errorf("dev sent %+v", sent)
	}
}
