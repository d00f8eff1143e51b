package e2e

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/belfry-gateway/belfry/internal/testkit/testenv"
)

func TestAWrongMapShowsAndItsLettersAreReplayedThroughTheRightOne(t *testing.T) {
	t.Parallel()
	p := newProducer(t, testenv.RedisURL(t))
	d := startSingle(t, settings{"sources": []settings{p.source(settings{"map": `{type: $subject, users: [.WRONG[]]}`})}})
	for _, user := range []string{"ana", "ben", "cy", "di", "erased"} {
		p.add(t, fmt.Sprintf(`{"assignees": [%q, "lead"], "org": "acme"}`, user))
	}
	p.awaitDrained(t, d)
	gateway := d.replica(0)
	must(t, contains(gateway.Log(), "every entry of a source fails in the same way", `"reason":"map_failed"`))
	d.call(t, http.MethodGet, "/v1/dead-letters", "").expect(t, http.StatusOK, "cannot iterate over", `"subject":"`+p.stream)

	d.call(t, http.MethodDelete, "/v1/users?user=erased&tenant=acme", "").expect(t, http.StatusNoContent)
	letters := d.sourceLetters(t)
	if len(letters) != 4 || strings.Contains(fmt.Sprint(letters), "erased") {
		t.Fatalf("after the erasure the letters are %v", letters)
	}
	replay := "/v1/dead-letters/" + letters[0].ID + "/replay"
	d.call(t, http.MethodPost, replay, "").expect(t, http.StatusUnprocessableEntity, "map_failed")

	must(t, gateway.Stop())
	file, err := os.ReadFile(gateway.ConfigFile)
	must(t, err)
	corrected := strings.Replace(string(file), "{type: $subject, users: [.WRONG[]]}", `.assignees[]? | select(. != "ben") | {type: $subject, users: [.]}`, 1)
	must(t, os.WriteFile(gateway.ConfigFile, []byte(corrected), 0o600))
	must(t, gateway.Start())
	d.call(t, http.MethodPost, replay, "").expect(t, http.StatusCreated, `"events":2`)
	d.call(t, http.MethodPost, replay, "").expect(t, http.StatusCreated, `"events":2`, `"replayed":true`)
	first := d.listed(t, mainApp.User("ana"))
	d.expectListed(t, mainApp.User("lead"), first+":1")
	if letters = d.sourceLetters(t); len(letters) != 3 {
		t.Errorf("after a replay the letters are %v", letters)
	}
}

func TestTheInvalidEventOfAnArrayIsCorrectedBesideTheValidOne(t *testing.T) {
	t.Parallel()
	p := newProducer(t, testenv.RedisURL(t))
	d := startSingle(t, settings{"sources": []settings{p.source(nil)}})
	p.add(t, `[{"type": "t", "users": ["42"]}, {"users": ["42"]}]`)
	p.awaitDrained(t, d)
	first := d.listed(t, mainApp.User("42"))
	replay := "/v1/dead-letters/" + d.sourceLetters(t)[0].ID + "/replay"
	d.call(t, http.MethodPost, replay, "").expect(t, http.StatusBadRequest, "event 2 of 2: type")
	d.call(t, http.MethodPost, replay, `{"type": "u", "users": ["42"]}`).expect(t, http.StatusCreated)
	d.expectListed(t, mainApp.User("42"), first+" "+first+":corrected")
}

func TestAMapReadsTheFieldsOfAStreamEntryAndTheRowsOfAnOutbox(t *testing.T) {
	t.Parallel()
	const program = `{id: "\($subject)/\(.n)", type: "t", users: [.to]}`
	p, database := newProducer(t, testenv.RedisURL(t)), testenv.PostgresURL(t)
	d := startSingle(t, settings{"sources": []settings{
		p.source(settings{"map": program}), {"outbox_url": database, "app": mainApp.Name, "map": program},
	}})
	must(t, p.XAdd(d.ctx, &redis.XAddArgs{Stream: p.stream, Values: []string{"to", "42", "n", "1"}}).Err())
	p.awaitDrained(t, d)
	d.eventually(t, func() error { return contains(d.send(t, http.MethodGet, "/readyz", nil).body, `"source:outbox":"up"`) })
	connectProducer(t, database)(`INSERT INTO belfry_outbox (event) VALUES ('{"to": 42, "n": 2}')`)
	d.eventually(t, func() error { return contains(d.listed(t, mainApp.User("42")), p.stream+"/1 belfry_outbox/2") })
}
