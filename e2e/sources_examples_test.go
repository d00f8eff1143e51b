package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/belfry-gateway/belfry/internal/testkit/testclient"
	"github.com/belfry-gateway/belfry/internal/testkit/testenv"
	"github.com/belfry-gateway/belfry/internal/testkit/testgateway"
)

// examplesUnder returns the code below a heading of docs/sources.md, which must be in these languages.
func examplesUnder(t *testing.T, heading string, languages ...string) []string {
	t.Helper()
	page, err := os.ReadFile("../docs/sources.md")
	must(t, err)
	_, section, _ := strings.Cut(string(page), "# "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n##")
	var found, code []string
	for _, block := range regexp.MustCompile("(?s)```(\\w+)\n(.*?)```").FindAllStringSubmatch(section, -1) {
		found, code = append(found, block[1]), append(code, block[2])
	}
	if fmt.Sprint(found) != fmt.Sprint(languages) {
		t.Fatalf("the examples under %q are in %v, want %v", heading, found, languages)
	}
	return code
}

func exampleSource(t *testing.T, example string) settings {
	t.Helper()
	var file struct{ Sources []settings }
	must(t, yaml.Unmarshal([]byte(example), &file))
	return file.Sources[0].With(settings{"app": mainApp.Name})
}

func runExample(t *testing.T, script, dir string, environment ...string) string {
	t.Helper()
	shell := exec.CommandContext(t.Context(), "sh", "-ec", script)
	shell.Dir, shell.Env = dir, append(os.Environ(), environment...)
	output, err := shell.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v: %s", script, err, output)
	}
	return string(output)
}

func TestExamplesOfAStreamAndAnOutboxWork(t *testing.T) {
	t.Parallel()
	ofStream, ofOutbox := examplesUnder(t, "A Redis stream", "yaml", "sh"), examplesUnder(t, "An outbox table", "yaml", "sql")
	database := testenv.PostgresURL(t)
	environment := []string{"REDIS_URL=" + testenv.StartRedis(t).URL(), "DATABASE_URL=" + database}
	d := deploy(t, testgateway.Options{Settings: settings{"sources": []settings{exampleSource(t, ofStream[0]), exampleSource(t, ofOutbox[0])}}, Env: environment})
	execute := connectProducer(t, database)
	execute("CREATE TABLE orders (id int, state text)")
	stream := d.connect(t, 0, mainApp.User("42"), testclient.WebSocket)
	expect := func(fragment string) {
		t.Helper()
		must(t, contains(d.await(t, stream, testclient.KindNotification).Raw, fragment))
	}

	runExample(t, ofStream[1], "", environment...)
	expect(`"event_id":"order-981-packed"`)
	execute(ofOutbox[1])
	expect(`"type":"order.paid"`)
	runExample(t, examplesUnder(t, "Changing your events", "sh")[0], "", environment...)
	expect(`"schema_version":2`)

	const cloudEvent = `{"specversion": "1.0", "source": "/billing", "id": "%d", "type": "invoice.sent", "subject": "42"}`
	runExample(t, `redis-cli -u "$REDIS_URL" XADD notifications '*' event '`+fmt.Sprintf(cloudEvent, 7)+"'", "", environment...)
	d.expectEvents(t, stream, "/billing#7")
	execute("INSERT INTO belfry_outbox (event) VALUES ('" + fmt.Sprintf(cloudEvent, 8) + "')")
	d.expectEvents(t, stream, "/billing#8")
	d.call(t, http.MethodPost, events, fmt.Sprintf(cloudEvent, 9), "Content-Type: application/cloudevents+json").expect(t, http.StatusCreated)
	d.expectEvents(t, stream, "/billing#9")

	manual, err := os.ReadFile("../docs/operations.md")
	must(t, err)
	metrics, err := d.replica(0).Admin(d.ctx, "/metrics")
	must(t, err)
	for _, name := range regexp.MustCompile(`\bsource_\w+`).FindAllString(string(manual), -1) {
		must(t, contains(string(metrics), "\nbelfry_"+name+"{"))
	}
}

func TestRecipesForMapsWork(t *testing.T) {
	t.Parallel()
	binary, err := testgateway.Binary()
	must(t, err)
	for _, heading := range []string{"Maps", "A CloudEvent whose subject is a resource", "A Debezium change record", "An SNS envelope"} {
		recipe, dir := examplesUnder(t, heading, "yaml", "sh", "json"), t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, "belfry.yaml"), []byte(recipe[0]), 0o600))
		must(t, os.Symlink(binary, filepath.Join(dir, "belfry")))
		// The tests' own variables would draw a warning.
		script := "unset $(env | grep -o '^BELFRY_[A-Z_]*')\n" + recipe[1]
		if got := runExample(t, script, dir, "PATH="+dir+":"+os.Getenv("PATH"), "BELFRY_CONFIG=", "GORACE=atexit_sleep_ms=0"); got != recipe[2] {
			t.Errorf("%s printed\n%s, and the page has\n%s", heading, got, recipe[2])
		}
	}
}
