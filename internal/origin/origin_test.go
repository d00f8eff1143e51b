package origin

import "testing"

func TestMatches(t *testing.T) {
	for _, c := range []struct {
		pattern, header string
		want            bool
	}{
		{"https://app.example.com", "https://app.example.com", true},
		{"https://App.Example.com:443/", "https://app.example.com", true},
		{"https://app.example.com", "http://app.example.com", false},
		{"https://app.example.com", "https://app.example.com:8443", false},
		{"https://app.example.com", "https://app.example.com.other.test", false},
		{"https://app.example.com", "null", false},
		{"https://*.example.com", "https://a.example.com", true},
		{"https://*.example.com", "https://a.b.example.com", true},
		{"https://*.example.com", "https://example.com", false},
		{"https://*.example.com", "https://notexample.com", false},
		{"https://*.example.com", "https://other.test/.example.com", false},
		{"https://*.example.com", "https://other.test,a.example.com", false},
		{"http://localhost:*", "http://localhost:5173", true},
		{"http://localhost:*", "http://localhost", true},
		{"http://localhost:*", "http://localhost:1.other.test", false},
		{"http://[::1]:*", "http://[::1]:3000", true},
		{"capacitor://localhost", "capacitor://localhost", true},
		{"*", "https://anything.test", true},
	} {
		pattern, err := Parse(c.pattern)
		if err != nil {
			t.Fatalf("%s %v", c.pattern, err)
		}
		if got := pattern.Matches(c.header); got != c.want {
			t.Errorf("%s matches %s: %v, want %v", c.pattern, c.header, got, c.want)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for _, text := range []string{
		"", "null", "example.com", "*.example.com", "https://", "https://*", "https://a.*.com", "https://*example.com",
		"https://example.com/app", "https://example.com:0", "https://example.com:http", "https://me@example.com", "*://example.com",
	} {
		if _, err := Parse(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestSame(t *testing.T) {
	for _, c := range []struct {
		header, host string
		want         bool
	}{
		{"http://localhost:8080", "localhost:8080", true},
		{"https://example.com", "Example.com", true},
		{"https://example.com", "example.com:443", true},
		{"http://[::1]:8080", "[::1]:8080", true},
		{"http://localhost:5173", "localhost:8080", false},
		{"http://localhost:8080", "localhost", false},
		{"http://example.com", "example.com:443", false},
		{"null", "null", false},
		{"https://", "", false},
	} {
		if got := Same(c.header, c.host); got != c.want {
			t.Errorf("Same(%q, %q) = %v", c.header, c.host, got)
		}
	}
}
