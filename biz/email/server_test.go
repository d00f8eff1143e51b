package email

import (
	"context"
	"errors"
	"fmt"
	"net/textproto"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/breaker"
	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/internal/testkit/testenv"
)

func wantRetry(t *testing.T, result inbox.Result, cause string) {
	t.Helper()
	if result.Err == nil || result.Permanent || result.Postponed || !strings.Contains(result.Err.Error(), cause) {
		t.Fatalf("got %+v, want a retry for %q", result, cause)
	}
}

func withoutAuthority(email *config.Email) { email.CAFile = "" }

func TestAServerWithSTARTTLSAndAPassword(t *testing.T) {
	t.Parallel()
	smtp := testenv.StartSMTP(t, testenv.SMTPOptions{})

	t.Run("one connection serves letters and refusals, until it is idle", func(t *testing.T) {
		s := newSender(t, smtp)
		must(t, s.to("reuse@example.com").Err)
		s.to("refused@example.com")
		s.server.CloseIdle(time.Hour)
		must(t, s.to("reuse@example.com").Err)
		s.server.CloseIdle(0)
		must(t, s.to("reuse@example.com").Err)
		mail := smtp.Mail(t, "reuse@example.com")
		if !mail[0].Encrypted || !mail[0].LoggedIn || mail[0].From != "news@shop.example" ||
			mail[0].Connection != mail[1].Connection || mail[1].Connection == mail[2].Connection {
			t.Errorf("%+v", mail)
		}
	})

	t.Run("letters sent together each arrive once", func(t *testing.T) {
		s := newSender(t, smtp)
		var workers sync.WaitGroup
		for range 4 {
			workers.Go(func() {
				if err := errors.Join(s.to("many@example.com").Err, s.to("many@example.com").Err); err != nil {
					t.Error(err)
				}
			})
		}
		workers.Wait()
		if got := len(smtp.Mail(t, "many@example.com")); got != 8 {
			t.Errorf("%d came", got)
		}
	})

	t.Run("a refused recipient or content is permanent, and opens no breaker", func(t *testing.T) {
		s := newSender(t, smtp)
		for address, want := range map[string]string{"refused.sender@example.com": "550 5.1.1", "spam@example.com": "554 5.6.0"} {
			for range breaker.FailuresToOpen + 1 {
				result := s.to(address)
				if !result.Permanent || !strings.HasSuffix(result.Err.Error(), want) || strings.Contains(result.Err.Error(), "@") {
					t.Fatalf("%+v", result)
				}
			}
		}
	})

	t.Run("greylisting and a refusal to relay are tried again", func(t *testing.T) {
		s := newSender(t, smtp)
		for range breaker.FailuresToOpen {
			wantRetry(t, s.to("relayed@example.com"), "554 5.7.1 (it will not relay")
		}
		wantRetry(t, s.to("greylisted@example.com"), "451 4.7.1")
		must(t, s.to("greylisted@example.com").Err)
	})

	t.Run("a mistake in the settings postpones mail, and kills none", func(t *testing.T) {
		stranger, err := testenv.NewCertificate(t.TempDir())
		must(t, err)
		for cause, mistake := range map[string]func(*config.Email){
			"answered 535":          func(e *config.Email) { e.URL = "smtp://belfry:hunter2@" + smtp.Addr() },
			"answered 530":          func(e *config.Email) { e.URL = "smtp://" + smtp.Addr() },
			"not verified":          func(e *config.Email) { e.From = "refused@shop.example" },
			"email.ca_file adds":    func(e *config.Email) { e.CAFile = stranger.CertFile },
			"not support SMTP AUTH": func(e *config.Email) { e.URL, e.CAFile = e.URL+"?tls=off", "" },
		} {
			s := newSender(t, smtp, mistake)
			for range breaker.FailuresToOpen {
				wantRetry(t, s.to("never@example.com"), cause)
			}
			result := s.to("never@example.com")
			if !result.Postponed || result.Permanent || cause == "answered 535" && result.RetryAfter <= breaker.TrialInterval {
				t.Errorf("%s: %+v", cause, result)
			}
			wantIn(t, s.log.String(), "keeps failing", cause)
			wantNotIn(t, s.log.String(), "hunter2", testenv.SMTPPassword, "never@")
		}
	})

	t.Run("on loopback, any certificate will do unless an authority is named", func(t *testing.T) {
		must(t, newSender(t, smtp, withoutAuthority).to("local@example.com").Err)
	})

	t.Run("text stays text", func(t *testing.T) { textStaysText(t, smtp) })

	t.Run("a hanging or restarted server", func(t *testing.T) {
		s := newSender(t, smtp)
		must(t, s.to("ana@example.com").Err)
		smtp.Kill()
		must(t, smtp.Start())
		must(t, s.to("ana@example.com").Err)

		smtp.Freeze()
		defer smtp.Thaw()
		s.server.timeout = 50 * time.Millisecond
		wantRetry(t, s.to("ana@example.com"), "naming the sender: the server did not answer in time")
		wantRetry(t, s.to("ana@example.com"), "logging in: the server did not answer in time")
		s.server.timeout = time.Hour
		for range breaker.FailuresToOpen {
			ctx, cancel := context.WithCancel(t.Context())
			time.AfterFunc(10*time.Millisecond, cancel)
			wantRetry(t, s.Deliver(ctx, messageTo("ana@example.com")), context.Canceled.Error())
		}
	})
}

func TestImplicitTLSAndTheLOGINMechanism(t *testing.T) {
	t.Parallel()
	smtp := testenv.StartSMTP(t, testenv.SMTPOptions{Security: "tls", Without: []string{"PLAIN"}})
	wantRetry(t, newSender(t, smtp, withoutAuthority).to("ana@example.com"), "unknown authority")
	must(t, newSender(t, smtp).to("ana@example.com").Err)
	if mail := smtp.Mail(t, ""); len(mail) != 1 || !mail[0].Encrypted || !mail[0].LoggedIn {
		t.Errorf("%+v", mail)
	}
}

func TestAServerWithoutTLSGetsMailOnlyWhereThatIsAllowed(t *testing.T) {
	t.Parallel()
	smtp := testenv.StartSMTP(t, testenv.SMTPOptions{Security: "none"})
	wantRetry(t, newSender(t, smtp).to("ana@example.com"), "does not support STARTTLS")
	must(t, newSender(t, smtp, withoutAuthority).to("ana@example.com").Err)
	must(t, newSender(t, smtp, withoutAuthority, func(e *config.Email) { e.URL += "?tls=off" }).to("ana@example.com").Err)
	if mail := smtp.Mail(t, ""); len(mail) != 2 {
		t.Errorf("%+v", mail)
	}
}

func TestWhoIsToBlameForARefusedRecipient(t *testing.T) {
	for reply, want := range map[string]blame{
		"550 5.1.1 <a@b.c>: Recipient address rejected: User unknown in relay recipient table": blameLetter,
		"550 no mailbox <relay@b.c>":                     blameLetter,
		"552 5.2.2 Mailbox full":                         blameLetter,
		"550 relay not permitted":                        blameCircumstances,
		"553 5.7.1 <n@s.c>: Sender address rejected":     blameCircumstances,
		"550 5.4.5 Daily user sending limit exceeded":    blameCircumstances,
		"452 4.2.2 Over quota":                           blameCircumstances,
		"421 4.7.0 Too many connections, closing":        blameServer,
		"530 5.7.0 Must issue a STARTTLS command first.": blameServer,
	} {
		refusal := &textproto.Error{Msg: reply[4:]}
		_, err := fmt.Sscan(reply, &refusal.Code)
		must(t, err)
		if got := fail(t.Context(), stageRecipient, refusal).blame(); got != want {
			t.Errorf("%s: got %d, want %d", reply, got, want)
		}
	}
}
