package cli

import (
	"strings"
	"testing"

	"github.com/belfry-gateway/belfry/internal/config"
)

func TestDevKeepsItsPushKeyUnlessGivenOne(t *testing.T) {
	keyOf := func(s *shell) (key string) {
		s.dev("127.0.0.1:1", func(cfg *config.Config) { key = cfg.Apps[config.DefaultApp].Push.PrivateKey })
		return key
	}
	s := newShell(t)
	own, made := keyOf(s), strings.TrimSpace(s.want(exitOK, "", "push-key"))
	if own == "" || own == made || keyOf(s) != own {
		t.Errorf("dev had %q, then %q, and push-key made %q", own, keyOf(s), made)
	}
	if got := keyOf(newShell(t, "BELFRY_PUSH_PRIVATE_KEY="+made, "BELFRY_PUSH_SUBJECT=ops@example.com")); got != made {
		t.Errorf("dev used %q in place of %q", got, made)
	}
}
