package belfry

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"
)

func TestEscalateIsAnObjectOrAList(t *testing.T) {
	for want, escalation := range map[string]Escalation{
		`{"type":"t"}`: {},
		`{"escalate":{"after":"10m","unless":"seen"},"type":"t"}`: {After: "10m", Unless: ReceiptSeen},
		`{"escalate":[],"type":"t"}`:                              Steps(),
		`{"escalate":[{"after":"0s","via":"push"},{"after":"1h","digest":false,"via":"email"}],"type":"t"}`: Steps(
			Step{After: "0s", Via: ViaPush}, Step{After: "1h", Via: ViaEmail, Digest: new(false)}),
	} {
		var decoded Event
		if err := json.Unmarshal([]byte(want), &decoded); err != nil {
			t.Fatal(err)
		}
		for _, event := range []Event{{Type: "t", Escalate: escalation}, decoded} {
			if got, err := encode(event); err != nil || string(got) != want {
				t.Errorf("got %s, %v, want %s", got, err, want)
			}
		}
	}
	mixed := Steps(Step{After: "1s"})
	mixed.After = "1m"
	if _, err := encode(Event{Escalate: mixed}); err == nil {
		t.Error("After was dropped beside the steps")
	}
}

func TestImportTellsEachEventsFate(t *testing.T) {
	const results = `{"results":[{"id":"a","status":"stored","replayed":true},{"error":{"code":"4-004-0005","reason":"rate_limited"}}]}`
	client, gateway := fakeClient(t, reply(200, results, "Retry-After", "3"))
	got, err := client.Import(t.Context(), []ImportedEvent{{Type: "t", Users: []string{"1"}, Read: true}, {Type: "u", Users: []string{"2"}}})
	if err != nil || got[0].ID != "a" || !got[0].Replayed || got[0].Err != nil {
		t.Fatalf("got %+v, %v", got, err)
	}
	if refusal, refused := errors.AsType[*Error](got[1].Err); !refused || refusal.RetryAfter != 3*time.Second {
		t.Errorf("got %#v", got[1].Err)
	}
	// A random id would store an event again in the next run.
	if want := `POST /prefix/v1/events/import [{"read":true,"type":"t","users":["1"]},{"type":"u","users":["2"]}]`; gateway.requests[0] != want {
		t.Errorf("sent %s", gateway.requests[0])
	}
	got, err = client.ImportJSON(t.Context(), []json.RawMessage{[]byte(`{},{}`), []byte(`1`), []byte(`2`)})
	if err != nil || got[0].Err == nil || got[1].ID != "a" || !strings.HasSuffix(gateway.requests[1], " [1,2]") {
		t.Errorf("beside broken JSON: got %+v, %v from %s", got, err, gateway.requests[1])
	}
}

func TestAnExportWithoutItsEndFails(t *testing.T) {
	const topic, end = `{"kind":"topic","topic":"end"}` + "\n", `{"kind":"end","records":1}` + "\n"
	lines := func(body string) answer { return reply(200, body, "Content-Type", "application/x-ndjson") }
	for _, test := range []struct {
		answers        []answer
		written, cause string
	}{
		{[]answer{lines(""), lines(topic + end)}, topic + end, ""},
		{[]answer{lines(topic), lines(topic + end)}, topic, "cut off after 1 lines"},
		{[]answer{reply(200, "<html>\n")}, "", "not Belfry's"},
	} {
		client, _ := fakeClient(t, test.answers...)
		var file strings.Builder
		err := client.Export(t.Context(), "", "42", &file)
		if file.String() != test.written || (err == nil) != (test.cause == "") || err != nil && !strings.Contains(err.Error(), test.cause) {
			t.Errorf("got %q, %v; want %q, %q", file.String(), err, test.written, test.cause)
		}
	}
}
