package e2e

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/belfry-gateway/belfry/internal/testkit/testclient"
	"github.com/belfry-gateway/belfry/internal/testkit/testenv"
	"github.com/belfry-gateway/belfry/internal/testkit/testpush"
)

const mailPublicURL = "https://belfry.example/prefix"

func mailSettings(app testclient.App, smtp *testenv.SMTP) settings {
	key := "apps." + app.Name
	return settings{
		"public_url":             mailPublicURL,
		key + ".digest_interval": "1ms",
		key + ".email": map[string]any{
			"url": smtp.URL(), "ca_file": smtp.Certificate.CertFile, "from": "Shop <news@shop.example>", "site_url": "https://shop.example",
		},
	}
}

// withAddress returns a user of the app whose address is <name>@example.com.
func (d *deployment) withAddress(t *testing.T, app testclient.App, name string) testclient.User {
	t.Helper()
	user := app.User(name)
	_, err := app.Backend(d.replica(0).URL).Do(d.ctx, "PUT", "/v1/users/profile", user.Query(), map[string]string{"email": name + "@example.com"}, nil)
	must(t, err)
	return user
}

// mailed is an event whose title is "item <id>".
func mailed(id, category, after string, users ...string) map[string]any {
	return map[string]any{
		"id": id, "type": "test.event", "users": users, "title": "item " + id, "url": "/items/" + id, "category": category,
		"escalate": []map[string]string{{"after": after, "via": "email"}},
	}
}

var mailedTitle = regexp.MustCompile(`(?m)^\* item (\S+)$`)

// itemsIn returns the events' ids, sorted, which the two parts must agree on.
func itemsIn(t *testing.T, mail testenv.Mail) (ids []string) {
	t.Helper()
	for _, match := range mailedTitle.FindAllStringSubmatch(mail.Text, -1) {
		must(t, contains(mail.HTML, `href="https://shop.example/items/`+match[1]+`"`))
		ids = append(ids, match[1])
	}
	return slices.Sorted(slices.Values(ids))
}

func TestEmail(t *testing.T) {
	t.Parallel()
	smtp := testenv.StartSMTP(t, testenv.SMTPOptions{})
	d := startCluster(t, 3, mailSettings(mainApp, smtp).With(settings{
		"apps.main.categories": map[string]any{"comments": map[string]any{"label": "Comments"}, "security": map[string]any{"required": true}},
	}))
	// A parallel subtest would wait behind the whole package, while the deployment's patience ran out.
	t.Run("twelve items, three read in time, give one message with nine", func(t *testing.T) { twelveItemsGiveNine(t, d, smtp) })
	t.Run("only a POST of the unchanged link unsubscribes", func(t *testing.T) { onlyAPostUnsubscribes(t, d, smtp) })
	t.Run("a refused recipient becomes a dead letter", func(t *testing.T) { aRefusedRecipientIsADeadLetter(t, d) })
	t.Run("only a backend has profiles", func(t *testing.T) { onlyABackendHasProfiles(t, d) })
	t.Run("kill -9 loses no item, and a repeat has the same Message-ID", func(t *testing.T) { killedWhileMailing(t, d, smtp) })

	if count := len(smtp.Mail(t, "twelve@example.com")); count != 1 {
		t.Errorf("twelve items gave %d messages in the end", count)
	}
	for _, replica := range d.replicas {
		for _, secret := range []string{"@example.com", "token=", testenv.SMTPPassword, url.QueryEscape(testenv.SMTPPassword[:5])} {
			if strings.Contains(replica.Log(), secret) {
				t.Errorf("the log holds %q", secret)
			}
		}
	}
}

func twelveItemsGiveNine(t *testing.T, d *deployment, smtp *testenv.SMTP) {
	user := d.withAddress(t, mainApp, "twelve")
	for i := 1; i <= 11; i++ {
		d.publish(t, i, mailed(fmt.Sprintf("%02d", i), "", "1h", user.Name))
	}
	items := d.list(t, user, "").Items
	_, err := d.client(1, user).Act(d.ctx, "read", items[0].ID, items[5].ID, items[10].ID)
	must(t, err)
	// The first step that is due takes the others along, so the reads are in time on any machine.
	d.publish(t, 2, mailed("12", "", "100ms", user.Name))

	mail := smtp.AwaitMail(t, "twelve@example.com", 1)[0]
	if got := strings.Join(itemsIn(t, mail), " "); got != "02 03 04 05 07 08 09 10 12" || !mail.Encrypted || !mail.LoggedIn {
		t.Errorf("got %q in %+v", got, mail)
	}
	must(t, contains(mail.Headers["subject"], "9 new notifications"))
}

func onlyAPostUnsubscribes(t *testing.T, d *deployment, smtp *testenv.SMTP) {
	user := d.withAddress(t, mainApp, "leaving")
	d.publish(t, 0, mailed("l1", "security", "1h", user.Name))
	d.publish(t, 0, mailed("l2", "comments", "0s", user.Name))
	mail := smtp.AwaitMail(t, "leaving@example.com", 1)[0]
	target, public := strings.CutPrefix(strings.Trim(mail.Headers["list-unsubscribe"], "<>"), mailPublicURL)
	if !public || mail.Headers["list-unsubscribe-post"] != "List-Unsubscribe=One-Click" {
		t.Fatalf("%q", mail.Headers)
	}
	post := func(target string) answer {
		return d.send(t, "POST", target, strings.NewReader("List-Unsubscribe=One-Click"),
			"Content-Type: application/x-www-form-urlencoded", "Origin: https://mail.example")
	}

	d.send(t, "GET", target, nil).expect(t, 200, "Comments", `<form method="post">`).expectHeader(t, "Referrer-Policy", "no-referrer")
	path, token, _ := strings.Cut(target, "=")
	for _, changed := range []string{"", token[:len(token)-1], token[:8] + "A" + token[9:], strings.ToLower(token)} {
		post(path+"="+changed).expect(t, 400, "not valid")
	}
	d.call(t, "GET", preferencesOf(user), "").expect(t, 200, `"categories":{}`, `"version":0`)

	// Every replica has the key, whichever wrote the message.
	for _, replica := range d.replicas {
		(&deployment{ctx: d.ctx, replicas: append(d.replicas[:0:0], replica)}).send(t, "POST", target, nil).expect(t, 200, "You are unsubscribed")
	}
	post(target).expect(t, 200, "You are unsubscribed")
	d.call(t, "GET", preferencesOf(user), "").expect(t, 200, `"categories":{"comments":{"email":false}}`)
	d.publish(t, 0, mailed("l3", "comments", "0s", user.Name))
	d.publish(t, 0, mailed("l4", "security", "0s", user.Name))
	mail = smtp.AwaitMail(t, "leaving@example.com", 2)[1]
	if !slices.Equal(itemsIn(t, mail), []string{"l4"}) || strings.Contains(strings.ToLower(mail.Raw), "unsubscribe") {
		t.Errorf("after unsubscribing came %s", mail.Raw)
	}

	d.erase(t, "/v1/users?user=leaving")
	post(target).expect(t, 200, "Nothing to unsubscribe from")
	if page := d.list(t, user, "peek=true"); page.Cursor != "" {
		t.Errorf("the link brought the inbox back: %+v", page)
	}
	if body := d.call(t, "GET", "/v1/users/profile?user=leaving", "").expect(t, 200).body; body != "{}\n" {
		t.Errorf("the erasure left %s", body)
	}
}

func aRefusedRecipientIsADeadLetter(t *testing.T, d *deployment) {
	d.publish(t, 0, mailed("r1", "", "0s", d.withAddress(t, mainApp, "refused").Name))
	d.eventually(t, func() error { return contains(d.call(t, "GET", "/v1/dead-letters", "").body, "550 5.1.1") })
}

func onlyABackendHasProfiles(t *testing.T, d *deployment) {
	const target = "/v1/users/profile?user=zoe&tenant=acme"
	d.call(t, "PUT", target, `{"Email": " Zoë Berg <Zoe@Example.COM>\n", "name": null}`).expect(t, 204)
	d.call(t, "PUT", target, `{"email": "zoe"}`).expectError(t, 400, "invalid_field", "email")
	d.call(t, "PUT", target, `{"email": 7}`).expectError(t, 400, "invalid_field", "email")
	d.call(t, "PUT", target, `{"mail": "zoe@example.com"}`).expectError(t, 400, "unknown_field", "mail")
	for _, method := range []string{"GET", "PUT"} {
		d.send(t, method, target, nil, bearer(mainApp.User("zoe").Token())).expect(t, 401)
	}
	d.call(t, "GET", target, "").expect(t, 200, `{"email":"Zoe@example.com","name":"Zoë Berg"}`)
	d.call(t, "GET", "/v1/users/profile?user=zoe", "").expect(t, 200, "{}")
	d.send(t, "GET", target, nil, bearer(otherApp.APIKey)).expect(t, 200, "{}")
	d.call(t, "PUT", target, `{"email": ""}`).expect(t, 204)
	d.call(t, "GET", target, "").expect(t, 200, "{}")
}

// killedWhileMailing kills each replica in turn, so also the one whose message
// the server has taken and not confirmed.
func killedWhileMailing(t *testing.T, d *deployment, smtp *testenv.SMTP) {
	users := []string{d.withAddress(t, mainApp, "unanswered").Name}
	for i := range 40 {
		users = append(users, d.withAddress(t, mainApp, fmt.Sprint("reader", i)).Name)
	}
	owed := []string{"k"}
	d.publish(t, 0, mailed("k", "", "0s", users...))
	smtp.AwaitMail(t, "unanswered@example.com", 1)
	for i, replica := range d.replicas {
		owed = append(owed, fmt.Sprint("k", i))
		d.publish(t, i, mailed(owed[i+1], "", "0s", users...))
		replica.Kill()
		must(t, replica.Start())
	}

	d.eventually(t, func() error {
		// messageOf has the Message-ID that each user got each item under.
		messageOf, repeats := map[[2]string]string{}, 0
		for _, mail := range smtp.Mail(t, "") {
			for _, item := range itemsIn(t, mail) {
				key, id := [2]string{mail.To[0], item}, mail.Headers["message-id"]
				if earlier, repeated := messageOf[key]; repeated && earlier != id {
					t.Fatalf("%q came as %s and as %s", key, earlier, id)
				} else if repeated {
					repeats++
				}
				messageOf[key] = id
			}
		}
		for _, user := range users {
			for _, item := range owed {
				if messageOf[[2]string{user + "@example.com", item}] == "" {
					return fmt.Errorf("%s has not got %s", user, item)
				}
			}
		}
		if repeats == 0 {
			return fmt.Errorf("the unconfirmed message to %s was not sent again", users[0])
		}
		// Otherwise a mail program that drops repeats would drop an item.
		if mail := smtp.Mail(t, "unanswered@example.com"); mail[0].Text != mail[1].Text || mail[1].Headers["message-id"] == mail[2].Headers["message-id"] {
			t.Fatalf("later items share the repeat's id: %+v", mail)
		}
		return nil
	})
}

func TestAHangingOrDeadMailServerDelaysNothingElse(t *testing.T) {
	t.Parallel()
	broken, healthy := testenv.StartSMTP(t, testenv.SMTPOptions{}), testenv.StartSMTP(t, testenv.SMTPOptions{})
	hooks, pushes := startReceiver(t), testpush.Start(t)
	d := startSingle(t, mailSettings(mainApp, broken).With(mailSettings(otherApp, healthy)).With(hooks.settings(mainApp)).
		With(settings{"apps.main.push": pushes.Settings()}))
	var crowd []string
	for i := range 20 {
		crowd = append(crowd, d.withAddress(t, mainApp, fmt.Sprint("unanswered", i)).Name)
	}
	user, browser := d.withAddress(t, mainApp, "ana"), pushes.NewBrowser()
	d.withAddress(t, otherApp, "ana")
	d.call(t, "POST", "/v1/push/subscriptions?user=ana", browser.JSON()).expect(t, 204)
	d.publish(t, 0, mailed("flood", "", "0s", crowd...))
	const connections = 4
	broken.AwaitMail(t, "", connections)

	othersGoOn := func(id string, count int, posts string) {
		t.Helper()
		event := mailed(id, "", "0s", user.Name)
		_, err := otherApp.Backend(d.replica(0).URL).Publish(d.ctx, event)
		must(t, err)
		event["escalate"] = []map[string]string{{"after": "0s", "via": "email"}, {"after": "0s", "via": "push"}, {"after": "0s"}}
		d.publish(t, 0, event)
		_, err = browser.Next(d.ctx)
		must(t, err)
		d.eventually(t, hooks.holds(posts))
		healthy.AwaitMail(t, "ana@example.com", count)
	}
	othersGoOn("hanging", 1, "hanging/ana")
	if taken := len(broken.Mail(t, "")); taken != connections {
		t.Fatalf("the server has had %d messages, so the others may have waited for a hanging one to end", taken)
	}
	broken.Kill()
	othersGoOn("dead", 2, "dead/ana hanging/ana")
	d.call(t, "GET", "/v1/dead-letters", "").expect(t, 200, "[]")
}
