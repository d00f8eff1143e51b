package identity_test

import (
	"encoding/hex"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/belfry-gateway/belfry/internal/identity"
)

func TestKeysAreInjective(t *testing.T) {
	name := rapid.StringOfN(rapid.RuneFrom([]rune("a:13")), 1, 4, -1)
	inbox := rapid.Custom(func(t *rapid.T) identity.Inbox {
		return identity.Inbox{App: rapid.SampledFrom([]string{"a", "a1"}).Draw(t, "app"), Tenant: name.Draw(t, "tenant"), User: name.Draw(t, "user")}
	})
	rapid.Check(t, func(t *rapid.T) {
		owners := map[string]any{}
		for _, id := range rapid.SliceOfN(inbox, 200, 200).Draw(t, "inboxes") {
			for key, owner := range map[string]any{id.Key(): id, id.Owner().Key(): id.Owner()} {
				if other, taken := owners[key]; taken && other != owner {
					t.Fatalf("%v and %v share the key %q", owner, other, key)
				}
				owners[key] = owner
			}
		}
	})
}

func TestStoredEncodingsStayAsTheyAre(t *testing.T) {
	id := identity.Inbox{App: "shop", Tenant: "a:b", User: "Zoë"}
	hash := id.Hash()
	if id.Key() != "shop:3:a:b:Zoë" || hex.EncodeToString(hash[:]) != "11c7c4dc4b06516d" {
		t.Fatalf("key %q, hash %x", id.Key(), hash)
	}
}

func TestCheckName(t *testing.T) {
	for _, name := range []string{"auth0|1", "a+b@example.test", "a/b", "Zoë", " ", strings.Repeat("x", 255)} {
		if err := identity.CheckName(name); err != nil {
			t.Errorf("%q: %v", name, err)
		}
	}
	for _, name := range []string{"", "a\n", "a\x00", "\u0085", "\xff", strings.Repeat("x", 256)} {
		if identity.CheckName(name) == nil {
			t.Errorf("%q was accepted", name)
		}
	}
}
