package e2e

import (
	"bytes"
	"crypto/ecdh"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	belfry "github.com/belfry-gateway/belfry/sdk/go"
)

func TestGoSDKSubscribesEscalatesAndDecodesWebhooks(t *testing.T) {
	t.Parallel()
	type post struct {
		path string
		body []byte
	}
	posts := make(chan post, 16)
	outside := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		posts <- post{r.URL.Path, body}
		w.WriteHeader(http.StatusCreated)
	}))
	defer outside.Close()
	key, err := ecdh.P256().NewPrivateKey(bytes.Repeat([]byte{7}, 32))
	must(t, err)
	text := base64.RawURLEncoding.EncodeToString
	d := startSingle(t, settings{
		"apps.main.webhook": map[string]any{"url": outside.URL + "/hook", "secrets": webhookSecrets, "events": "read"},
		"apps.main.push":    map[string]any{"private_key": text(key.Bytes()), "subject": "mailto:ops@example.com", "allowed_origins": outside.URL},
	})
	spec, err := definition()
	must(t, err)
	// next takes a post, and holds a webhook to its schema.
	next := func(path, schema string, into any) {
		t.Helper()
		select {
		case got := <-posts:
			if got.path != path {
				t.Fatalf("got a post to %s, want one to %s", got.path, path)
			}
			if schema != "" {
				var decoded any
				must(t, json.Unmarshal(got.body, &decoded))
				must(t, spec.Components.Schemas[schema].Value.VisitJSON(decoded))
				must(t, json.Unmarshal(got.body, into))
			}
		case <-d.ctx.Done():
			t.Fatalf("nothing came to %s", path)
		}
	}
	client := goClient(t, d.replica(0).URL)
	inbox := client.Inbox("acme", "42")
	publish := func(id string, escalate belfry.Escalation) {
		t.Helper()
		_, err := client.Publish(d.ctx, belfry.Event{ID: id, Type: "t", Tenant: "acme", Users: []string{"42"}, Title: id, Escalate: escalate})
		must(t, err)
	}

	public, err := inbox.PushKey(d.ctx)
	if err != nil || public != text(key.PublicKey().Bytes()) {
		t.Fatalf("got %q, %v", public, err)
	}
	endpoint := outside.URL + "/push"
	must(t, inbox.AddPushSubscription(d.ctx, belfry.PushSubscription{
		Endpoint: endpoint, Keys: belfry.PushSubscriptionKeys{P256Dh: public, Auth: text(make([]byte, 16))},
	}))
	publish("pushed", belfry.Steps(belfry.Step{After: "0s", Via: belfry.ViaPush}))
	next("/push", "", nil)
	must(t, inbox.RemovePushSubscription(d.ctx, endpoint))
	if export := d.call(t, "GET", "/v1/users/export?tenant=acme&user=42", "").expect(t, 200); strings.Contains(export.body, endpoint) {
		t.Errorf("the subscription is still there: %s", export.body)
	}

	var one belfry.EscalatedWebhook
	publish("single", belfry.Escalation{After: "1ms"})
	next("/hook", "EscalatedWebhook", &one)
	var digest belfry.DigestWebhook
	publish("gathered", belfry.Steps(belfry.Step{After: "0s", Digest: new(true)}))
	next("/hook", "DigestWebhook", &digest)
	var state belfry.StateWebhook
	_, err = inbox.Act(d.ctx, belfry.ActionRead, one.Data.Item.ID)
	must(t, err)
	next("/hook", "StateWebhook", &state)
	if digest.Data.Total != 1 || digest.Data.Items[0].Title != "gathered" || strings.Join(state.Data.EventIds, " ") != "single" {
		t.Errorf("got %+v and %+v", digest, state)
	}
}
