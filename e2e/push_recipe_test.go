package e2e

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/belfry-gateway/belfry/internal/testkit/testgateway"
	"github.com/belfry-gateway/belfry/internal/testkit/testpush"
)

// The page's commands run as they stand, but for the address and the wait. The SDK's tests run its worker in Firefox.
func TestPushRecipe(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../docs/push.md")
	must(t, err)
	blocks := regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	makeKey, publish, history := blocks[0][1], blocks[1][1], blocks[2][1]
	binary, err := testgateway.Binary()
	must(t, err)
	shell := workplace{dir: t.TempDir(), env: []string{"BELFRY_API_KEY=" + mainApp.APIKey}}
	must(t, os.Symlink(binary, filepath.Join(shell.dir, "belfry")))
	exported := strings.Fields(shell.run(t, "sh", "-e", "-c", "PATH=.:$PATH\n"+makeKey+"env | grep ^BELFRY_PUSH_"))

	service := testpush.Start(t)
	gateway, err := testgateway.New(testgateway.Options{Env: append(exported,
		"BELFRY_PUSH_ALLOWED_ORIGINS="+service.URL, "BELFRY_API_KEY="+mainApp.APIKey, "BELFRY_JWT_SECRET="+mainApp.Secret)})
	must(t, err)
	t.Cleanup(gateway.Close)
	must(t, gateway.Start())
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	d := pushing{&deployment{ctx: ctx, replicas: []*testgateway.Gateway{gateway}}, service}
	run := func(block string) string {
		return shell.run(t, "sh", "-e", "-c", strings.NewReplacer("http://127.0.0.1:8080", gateway.URL, `"5s"`, `"1s"`).Replace(block))
	}

	browser := service.NewBrowser()
	d.call(t, "POST", pushSubscriptions+"?user=42", browser.JSON()).expect(t, 204)
	must(t, contains(run(publish), `"stored"`))
	d.expectPush(t, browser, "Your order has shipped")
	d.call(t, "GET", "/v1/push/key", "").expect(t, 200, browser.Pushes()[0].SenderKey)
	d.eventually(t, func() error { return contains(run(history), `"via":"push"`, `"outcome":"sent"`) })
	must(t, gateway.Defects())
}
