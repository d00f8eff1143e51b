package e2e

import (
	"strings"
	"testing"

	"github.com/belfry-gateway/belfry/internal/testkit/testgateway"
)

func TestInboxCommands(t *testing.T) {
	t.Parallel()
	d := startSingle(t, nil)
	binary, err := testgateway.Binary()
	must(t, err)
	here := workplace{dir: t.TempDir(), env: []string{"BELFRY_URL=" + d.replica(0).URL, "BELFRY_API_KEY=" + mainApp.APIKey}}
	belfry := func(line string, fragments ...string) string {
		t.Helper()
		output := here.run(t, binary, append(strings.Fields(line), "--tenant=acme")...)
		must(t, contains(output, fragments...))
		return output
	}
	belfry("topics join project/7 -u 42")
	belfry("topics list -u 42", "project/7")
	belfry(`publish --id e --topic project/7 --except 7 --category c --key k --group-title {count} --deliver-at 1h --actor 7 --actor-name Ana` +
		` --action yes=a=b --action {"id":"no","label":"No","style":"danger"}`)
	belfry("edit e --deliver-at 0s --title moved")
	d.awaitReport(t, "e&tenant=acme", `"status":"stored"`)
	belfry("inbox list -u 42 --category b --category c", `"title":"moved"`, `"actor":{"id":"7","name":"Ana"}`, `"label":"a=b"`, `"style":"danger"`, `"count":1`)

	const item = "0000000000001"
	belfry("inbox choose "+item+" yes -u 42", `"chosen":"yes"`)
	belfry("inbox mark unread "+item+" -u 42", `"unread":1`)
	belfry("inbox click "+item+" -u 42", `"unread":0`)
	belfry("inbox snooze " + item + " --until 1h -u 42")
	belfry("edit e --remove-actor --remove-actions --title=")
	if left := belfry("inbox list -u 42 --status snoozed", `"snoozed_until"`); strings.Contains(left, `"act`) || strings.Contains(left, `"title"`) {
		t.Fatalf("got %s", left)
	}

	belfry("preferences mute -u 42 --category c --topic project/7", `"c":{"inbox":false}`, `"project/7":{"inbox":false}`)
	belfry("preferences unmute -u 42 --category c")
	belfry(`preferences patch -u 42 {"topics":null}`)
	belfry("preferences show -u 42", `"c":{"inbox":true}`, `"topics":{}`)
	belfry("retract e")
	belfry("topics leave project/7 -u 42")
	if left := belfry("inbox list -u 42 --status all") + belfry("topics list -u 42"); left != "" {
		t.Fatalf("got %s", left)
	}
}
