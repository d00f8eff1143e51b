package e2e

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/belfry-gateway/belfry/internal/testkit/testbrowser"
	"github.com/belfry-gateway/belfry/internal/testkit/testclient"
	"github.com/belfry-gateway/belfry/internal/testkit/testgateway"
)

// recipeBlocks returns the page's blocks of code in one language.
func recipeBlocks(t *testing.T, language string) (blocks []string) {
	t.Helper()
	page, err := os.ReadFile("../docs/recipes.md")
	must(t, err)
	for _, block := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllSubmatch(page, -1) {
		blocks = append(blocks, string(block[1]))
	}
	return blocks
}

// startDev runs `belfry dev` with a file of settings, and the main app's credentials.
func startDev(t *testing.T, yaml, webhookURL string) *deployment {
	t.Helper()
	binary, binaryErr := testgateway.Binary()
	address, err := testgateway.FreeAddr()
	dir := t.TempDir()
	must(t, errors.Join(binaryErr, err, os.WriteFile(filepath.Join(dir, "belfry.yaml"), []byte(yaml), 0o600)))
	return launchDev(t, &testgateway.Gateway{URL: "http://" + address, Process: &testgateway.Process{
		Dir: dir, Command: []string{binary, "dev", "--config", "belfry.yaml"}, Probe: "http://" + address + "/readyz",
		Env: []string{
			"BELFRY_LISTEN=" + address, "BELFRY_ADMIN_LISTEN=:0", "BELFRY_API_KEY=" + mainApp.APIKey, "BELFRY_JWT_SECRET=" + mainApp.Secret,
			"BELFRY_WEBHOOK_URL=" + webhookURL, "BELFRY_WEBHOOK_SECRET=" + strings.Join(webhookSecrets, ","),
		},
	}})
}

func launchDev(t *testing.T, dev *testgateway.Gateway) *deployment {
	t.Helper()
	t.Cleanup(func() {
		dev.Kill()
		must(t, dev.Defects())
	})
	must(t, dev.Start())
	ctx, cancel := context.WithTimeout(t.Context(), 3*patience) // It covers a browser's start.
	t.Cleanup(cancel)
	return &deployment{ctx: ctx, replicas: []*testgateway.Gateway{dev}}
}

// The page's commands, settings and pages run as they stand, but for the address and the waits.
func TestRecipes(t *testing.T) {
	t.Parallel()
	hooks := startReceiver(t)
	d := startDev(t, recipeBlocks(t, "yaml")[0], hooks.url)
	here := func(block string) string {
		return strings.NewReplacer(
			"http://127.0.0.1:8080", d.replica(0).URL,
			"2030-01-07T09:00:00+01:00", time.Now().Add(3*time.Second).Format(time.RFC3339),
			`"10m"`, `"1s"`,
		).Replace(block)
	}
	shell := workplace{dir: t.TempDir(), env: []string{"BELFRY_API_KEY=" + mainApp.APIKey}}
	for _, block := range recipeBlocks(t, "sh") {
		if output := shell.run(t, "sh", "-e", "-c", here(block)); strings.Contains(output, `"error"`) {
			t.Fatalf("%s\n%s", block, output)
		}
	}
	d.awaitReport(t, "release-12", `"status":"stored"`, `"recipients":2`)
	d.awaitReport(t, "standup-0107", `"status":"stored"`, `"recipients":1`)
	d.awaitReport(t, "comment-91", `"status":"stored"`, `"recipients":1`)
	d.eventually(t, hooks.holds("invoice-311-due/42"))

	pages, answered := recipeBlocks(t, "html"), make(chan string, 1)
	routes := http.NewServeMux()
	for i, path := range []string{"/inbox", "/settings"} {
		routes.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, "<!doctype html>"+here(pages[i]))
		})
	}
	routes.HandleFunc("POST /invitations/answered", func(_ http.ResponseWriter, request *http.Request) { answered <- request.FormValue("item") })
	site := httptest.NewServer(routes)
	t.Cleanup(site.Close)
	tab := testbrowser.Start(t, patience)
	// inElement waits until a script, in which root is the element's content, gives the fragments.
	inElement := func(script string, fragments ...string) {
		t.Helper()
		d.eventually(t, func() error {
			text, err := chromedp.Run(tab, chromedp.Evaluate[string](`((root) => String(`+script+`))(document.querySelector("belfry-inbox").shadowRoot)`))
			return errors.Join(err, contains(text, fragments...))
		})
	}
	press := func(selector string) { inElement(fmt.Sprintf(`root.querySelector(%q).click()`, selector)) }

	must(t, chromedp.Do(tab, chromedp.Navigate(site.URL+"/inbox")))
	inElement("root.textContent", "Ana mentioned you in Launch plan", "Decline", "3 new comments on Launch plan")
	press("[part~=action][part~=primary]")
	inElement("root.textContent", "You joined Apollo")
	select {
	case item := <-answered:
		d.call(t, "GET", "/v1/inbox?user=42&status=all&peek=true&id="+item, "").expect(t, 200, `"event_id":"invitation-5"`, `"chosen":"accept"`)
	case <-d.ctx.Done():
		t.Fatal("the page did not tell its backend")
	}

	must(t, chromedp.Do(tab, chromedp.Navigate(site.URL+"/settings")))
	inElement("root.textContent", "Security alerts", "task/13")
	press(`[part~=switch][aria-label^="Mentions"]`)
	user := testclient.User{Name: "42"}
	d.eventually(t, func() error {
		return contains(d.call(t, "GET", preferencesOf(user), "").body, `"mentions":{"inbox":false}`)
	})
	d.publish(t, 0, categorised(user, "unwanted", "mentions"))
	d.call(t, "GET", "/v1/inbox?user=42&status=archived", "").expect(t, 200, `"event_id":"unwanted"`, `"muted":true`)
}
