package e2e

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/belfry-gateway/belfry/internal/testkit/testclient"
	"github.com/belfry-gateway/belfry/internal/testkit/testenv"
	"github.com/belfry-gateway/belfry/internal/testkit/testpush"
)

func TestReach(t *testing.T) {
	t.Parallel()
	for mode, start := range bothModes {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			main, other := startDestinations(t), startDestinations(t)
			d := start(t, main.settings(mainApp).With(other.settings(otherApp)).With(settings{
				"apps.other.webhook.events": "read,clicked,chosen,archived",
			}))
			d.call(t, "GET", "/v1/inbox/preferences?user=42", "").expect(t, 200, `"channels":["inbox","push","email"]`)
			t.Run("nothing is sent for an item that ended in time", func(t *testing.T) { testEndedInTime(t, d, main) })
			t.Run("state webhooks", func(t *testing.T) { testStateWebhooks(t, d, other.hooks) })
			t.Run("a dead mail server delays nothing else", func(t *testing.T) { testDeadMailServer(t, d, main, other) })
		})
	}
}

func testEndedInTime(t *testing.T, d *deployment, to destinations) {
	mute := func(user testclient.User) {
		d.call(t, "PATCH", preferencesOf(user), `{"categories":{"news":{"inbox":false}}}`).expect(t, 200)
	}
	endings := map[string]func(testclient.User){
		"read":        func(user testclient.User) { d.act(t, user, "read", `{"up_to":"0000000000009"}`).expect(t, 200) },
		"muted":       func(testclient.User) {},
		"muted-later": mute,
		"retracted":   func(user testclient.User) { must(t, d.backend(1).Retract(d.ctx, "", user.Name)) },
		"expired":     func(testclient.User) {},
		"erased":      func(user testclient.User) { d.call(t, "DELETE", "/v1/users?user="+user.Name, "").expect(t, 204) },
	}
	browsers := map[string]*testpush.Browser{}
	for name, end := range endings {
		user, members := mainApp.User(name), `,"category":"news"`+byEveryChannel("4s")
		switch browsers[name] = to.enrol(t, d, user); name {
		case "muted":
			mute(user)
		case "expired":
			members += fmt.Sprintf(`,"expires_at":%q`, time.Now().Add(3900*time.Millisecond).Format(time.RFC3339Nano))
		}
		d.publish(t, 0, eventFor(name, name, members))
		end(user)
	}

	// By the time of these, a wrong message would have come.
	waiting := to.enrol(t, d, mainApp.User("waiting"))
	d.publish(t, 0, eventFor("waiting", "owed", byEveryChannel("5s")))
	d.publish(t, 0, eventFor("erased", "after-erasure", byEveryChannel("5s")))
	d.awaitReach(t, "waiting", "owed", "webhook sent", "push sent", "email sent")
	d.awaitReach(t, "erased", "after-erasure", "webhook sent", "push skipped_no_subscription", "email skipped_no_address")
	d.awaitReach(t, "muted-later", "muted-later", "webhook skipped_preference", "push skipped_preference", "email skipped_preference")
	must(t, to.hooks.holds("waiting", "escalated owed")())
	if mail := to.smtp.Mail(t, ""); len(waiting.Pushes()) == 0 || len(mail) != len(to.smtp.AwaitMail(t, "waiting@example.com", 1)) {
		t.Errorf("the waiting user got %d pushes, and the mail is %+v", len(waiting.Pushes()), mail)
	}
	for name, browser := range browsers {
		var posts []string
		if name == "erased" {
			posts = []string{"escalated after-erasure"}
		}
		if must(t, to.hooks.holds(name, posts...)()); len(browser.Pushes()) > 0 {
			t.Errorf("the user %s got a push", name)
		}
	}
}

func testStateWebhooks(t *testing.T, d *deployment, hooks *hookLog) {
	user := otherApp.User("ana")
	for _, id := range []string{"a", "b", "c", "d"} {
		_, err := otherApp.Backend(d.replica(0).URL).Publish(d.ctx, eventFor(user.Name, id, `,"actions":[{"id":"yes","label":"Yes"}]`))
		must(t, err)
	}
	// The second round changes nothing.
	for range 2 {
		for _, call := range [][2]string{
			{"choose", `{"id":"0000000000001","action":"yes"}`}, {"click", `{"ids":["0000000000002"]}`},
			{"read", `{"up_to":"0000000000004"}`}, {"archive", `{"ids":["0000000000003"]}`},
		} {
			d.send(t, "POST", "/v1/inbox/"+call[0], strings.NewReader(call[1]), bearer(user.Token())).expect(t, 200)
		}
	}
	_, err := d.client(1, user).Act(d.ctx, "archive", "0000000000004")
	must(t, err)
	d.eventually(t, hooks.holds(user.Name,
		"chosen a yes at 5", "read a at 5", "clicked b at 6", "read b at 6", "read c d at 7", "archived c at 8", "archived d at 9"))
}

func testDeadMailServer(t *testing.T, d *deployment, main, other destinations) {
	// Each replica has fewer connections than there are users, so every one of them hangs.
	var users []string
	for i := range 20 {
		users = append(users, fmt.Sprint("stuck", i))
		main.enrol(t, d, mainApp.User(users[i]))
	}
	main.smtp.Freeze()
	d.publish(t, 0, map[string]any{"id": "stuck", "type": "t", "users": users, "escalate": []any{map[string]any{"after": "0s", "via": "email"}}})
	d.eventually(t, func() error {
		if waiting := d.metric(t, 0, "belfry_reach_backlog", `app="main"`, `via="email"`); int(waiting) != len(users) {
			return fmt.Errorf("%v messages wait", waiting)
		}
		return nil
	})

	main.enrol(t, d, mainApp.User("bob"))
	other.enrol(t, d, otherApp.User("bob"))
	d.publish(t, 0, eventFor("bob", "healthy", byEveryChannel("0s")))
	_, err := otherApp.Backend(d.replica(0).URL).Publish(d.ctx, eventFor("bob", "healthy", byEveryChannel("0s")))
	must(t, err)
	d.awaitReach(t, "bob", "healthy", "webhook sent", "push sent")
	other.smtp.AwaitMail(t, "bob@example.com", 1)
	for i := range d.replicas {
		if d.metric(t, i, "belfry_reach_attempts_total", `via="email"`, `outcome="failed"`) > 0 {
			t.Error("the others waited until a hanging attempt had ended")
		}
	}

	main.smtp.Thaw()
	for _, user := range append(users, "bob") {
		main.smtp.AwaitMail(t, user+"@example.com", 1)
	}
}

// The store's clock decides, so Postgres runs through the night in which Berlin lost an hour.
func TestQuietHoursHoldAcrossAChangeOfDaylightSaving(t *testing.T) {
	t.Parallel()
	evening, morning := time.Date(2025, 3, 29, 21, 30, 0, 0, time.UTC), time.Date(2025, 3, 30, 5, 0, 0, 0, time.UTC)
	postgres, err := testenv.NewPostgres(testenv.PostgresOptions{ClockBehind: time.Since(evening)})
	must(t, err)
	t.Cleanup(postgres.Close)
	to := startDestinations(t)
	d := startCluster(t, 1, to.settings(mainApp).With(settings{
		"postgres.url": postgres.URL(), "apps.main.categories.security.required": true,
	}))
	ana := mainApp.User("ana")
	browser := to.enrol(t, d, ana)
	d.call(t, "PATCH", preferencesOf(ana), `{"quiet_hours":{"from":"22:00","to":"07:00"},"time_zone":"Europe/Berlin"}`).expect(t, 200)
	for _, id := range []string{"read-at-night", "first", "second"} {
		d.publish(t, 0, eventFor("ana", id, `,"title":"`+id+`"`+byEveryChannel("0s")))
		d.awaitReach(t, "ana", id, "webhook sent", "push held", "email held")
	}
	d.publish(t, 0, eventFor("ana", "alarm", `,"title":"alarm","category":"security"`+byEveryChannel("0s")))
	d.awaitReach(t, "ana", "alarm", "webhook sent", "push sent", "email sent")
	d.act(t, ana, "read", `{"ids":["0000000000002"]}`).expect(t, 200)

	must(t, postgres.RestartAt(morning.Add(-3*time.Second)))
	d.eventually(t, func() error { return contains(d.call(t, "GET", preferencesOf(ana), "").body, "Berlin") })
	for _, id := range []string{"first", "second"} {
		for _, attempt := range d.awaitReach(t, "ana", id, "webhook sent", "push held", "email held", "push sent", "email sent") {
			if attempt.Via != "webhook" && attempt.Outcome == "sent" && attempt.At.Before(morning) {
				t.Errorf("%+v came before seven in Berlin", attempt)
			}
		}
	}
	mail := to.smtp.Mail(t, "")
	if len(mail) != 2 || contains(mail[1].Text, "first", "second") != nil || strings.Contains(mail[0].Text, "first") ||
		strings.Contains(mail[0].Text+mail[1].Text, "read-at-night") || len(browser.Pushes()) != 3 {
		t.Errorf("got %d pushes, and the mail %+v", len(browser.Pushes()), mail)
	}
}

// The page's settings and commands run as they stand, but for the address and the wait.
func TestWebhookRecipe(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../docs/reach.md")
	must(t, err)
	block := func(language string) string {
		return regexp.MustCompile("(?s)```" + language + "\n(.*?)```").FindStringSubmatch(string(page))[1]
	}
	hooks := startHookLog(t)
	d := startDev(t, strings.Replace(block("yaml"), "10m", "4s", 1), hooks.url)
	shell := workplace{dir: t.TempDir(), env: []string{"BELFRY_API_KEY=" + mainApp.APIKey}}
	shell.run(t, "sh", "-e", "-c", strings.ReplaceAll(block("sh"), "http://127.0.0.1:8080", d.replica(0).URL))
	d.eventually(t, hooks.holds("42", "read comment-2 at 4", "digest comment-3 comment-1 of 2"))
}
