package mailaddr_test

import (
	"strings"
	"testing"

	"github.com/belfry-gateway/belfry/internal/mailaddr"
)

func TestAddressesAsPeopleWriteThem(t *testing.T) {
	for text, want := range map[string][3]string{
		"ana@example.com":                       {"", "ana@example.com"},
		" Ana@Example.COM\r\n":                  {"", "Ana@example.com"},
		"\u200bana@example.com\u00a0":           {"", "ana@example.com"},
		"ana@example.com.":                      {"", "ana@example.com"},
		"MAILTO:ana@example.com":                {"", "ana@example.com"},
		"< ana@example.com >":                   {"", "ana@example.com"},
		"ana@localhost":                         {"", "ana@localhost"},
		"o'brien+news@mail.example.co.uk":       {"", "o'brien+news@mail.example.co.uk"},
		`"a..b"@example.jp`:                     {"", `"a..b"@example.jp`},
		"Ana Souza <ana@example.com>":           {"Ana Souza", "ana@example.com"},
		"Souza, Ana <ana@example.com>":          {"Souza, Ana", "ana@example.com"},
		`"Souza, Ana" <ana@example.com>`:        {"Souza, Ana", "ana@example.com"},
		"ana@example.com <ana@example.com>":     {"ana@example.com", "ana@example.com"},
		"=?utf-8?q?Zo=C3=AB?= <zoe@example.de>": {"Zoë", "zoe@example.de"},
		"zoe@BÜCHER.example":                    {"", "zoe@bücher.example", "zoe@xn--bcher-kva.example"},
		"zoë@xn--bcher-kva.example":             {"", "zoë@bücher.example", "zoë@xn--bcher-kva.example"},
	} {
		got, err := mailaddr.Parse(text)
		if err != nil || got.Name != want[0] || got.Email != want[1] || want[2] != "" && got.Header().Address != want[2] {
			t.Errorf("%q gave %+v, %v", text, got, err)
		}
	}
}

func TestWhatIsNoAddressIsRefusedWithItsCause(t *testing.T) {
	for cause, texts := range map[string][]string{
		"must be an e-mail address": {"", "ana", "ana@", "@example.com", "ana souza@example.com", "ana@example..com", "ana@exam\r\nple.com", "an\u200ba@example.com"},
		"not several":               {"a@example.com, b@example.com", "a@example.com; b@example.com", "A <a@example.com>, B <b@example.com>", "a@example.com, B <b@example.com>"},
		"whole domain":              {"ana@gmail", "ana@-x.com", "ana@[127.0.0.1]"},
		"at most":                   {strings.Repeat("a", 65) + "@example.com", strings.Repeat("n", 256) + " <a@example.com>"},
	} {
		for _, text := range texts {
			if got, err := mailaddr.Parse(text); err == nil || !strings.Contains(err.Error(), cause) {
				t.Errorf("%q gave %+v, %v; want %q", text, got, err, cause)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"Zoë, A <zoe@BÜCHER.example>", `"a b"@example.com`, "mailto:a@b.c."} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		address, err := mailaddr.Parse(text)
		if err != nil {
			return
		}
		if again, err := mailaddr.Parse(address.Email); err != nil || again.Email != address.Email {
			t.Errorf("%q gave %q, and that %q, %v", text, address.Email, again.Email, err)
		}
		if header := address.Header().String(); strings.ContainsAny(header, "\r\n\x00") {
			t.Errorf("%q gave the header %q", text, header)
		}
	})
}
