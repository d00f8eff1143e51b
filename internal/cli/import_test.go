package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"golang.org/x/text/encoding/unicode"
)

const testLineBytes = 100_000

// describe writes each record as its line and its event, or ! if it has none.
func describe(input io.Reader) string {
	var parts []string
	for each, err := range records(input, testLineBytes) {
		switch {
		case err != nil:
			parts = append(parts, err.Error())
		case each.err != nil:
			parts = append(parts, fmt.Sprint(each.line, "!"))
		default:
			parts = append(parts, fmt.Sprint(each.line, strings.Join(strings.Fields(string(each.event)), "")))
		}
	}
	return strings.Join(parts, " ")
}

func TestImportReadsFilesAsToolsWriteThem(t *testing.T) {
	const a, b = `{"a":"é"}`, `{"b":2}`
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(a + "\r\n" + b + "\r\n")
	if err != nil {
		t.Fatal(err)
	}
	for input, want := range map[string]string{
		"": "", "[]\n": "",
		a + "\n" + b:                            "1" + a + " 2" + b,
		utf16:                                   "1" + a + " 2" + b,
		a + "\r" + b + "\r":                     "1" + a + " 2" + b,
		"\ufeff" + a + "\n\ufeff" + b + "\n":    "1" + a + " 2" + b,
		"\r\n " + a + "\t\r\n\r\n" + b + "\n\n": "2" + a + " 4" + b,
		`{"a":` + "\n" + b + "\n{":              "1! 2" + b + " 3!",
		"[1\n" + a + b + "\n" + b:               "1! 2! 3" + b,
		"{\"a\":\"\xe9\"}":                      "1{\"a\":\"\xe9\"}",
		"[" + a + ",\n" + b + "]":               "1" + a + " 2" + b,
		"[\n  {\n\"a\": \"é\"\n},\n" + b + "]":  "2" + a + " 5" + b,
		"{\n\"a\": \"é\"\n}\n{\n\"b\": 2\n}\n":  "1" + a + " 4" + b,
		"[" + a + ",\n\n{\"b\":":                "1" + a + " the JSON from line 3 on cannot be read",
	} {
		for _, reader := range []io.Reader{strings.NewReader(input), iotest.OneByteReader(strings.NewReader(input))} {
			if got, _, _ := strings.Cut(describe(reader), ": jsontext"); got != want {
				t.Errorf("%q: got %s, want %s", input, got, want)
			}
		}
	}
	long := `{"a":"` + strings.Repeat("x", 3*testLineBytes) + `"}`
	if got := describe(strings.NewReader(a + "\r\n" + long + "\r\n" + b)); got != "1"+a+" 2! 3"+b {
		t.Errorf("around a long line: got %.100s", got)
	}
	if got := describe(strings.NewReader("[" + long + "]")); !strings.HasSuffix(got, "read: it is longer than 100000 bytes") {
		t.Errorf("a long element: got %.100s", got)
	}
}

func FuzzImportRecords(f *testing.F) {
	for _, seed := range []string{"{}\r\n\n{\r{}", "[{},\n{}]", "{\n}\n{", "\xff\xfe{\x00}\x00"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input string) {
		last := 1
		for each, err := range records(strings.NewReader(input), testLineBytes) {
			if err == nil && (each.line < last || each.err == nil && !json.Valid(each.event)) {
				t.Fatalf("after line %d: %+v", last, each)
			}
			last = each.line
		}
	})
}

// importGateway answers each request's ids with a whole status, or with a result for each.
func importGateway(t *testing.T, answer func(ids []string) (status int, results []string)) *shell {
	server := serveWith(t, func(w http.ResponseWriter, r *http.Request) {
		var events []struct{ ID string }
		if err := json.NewDecoder(r.Body).Decode(&events); err != nil {
			t.Error(err)
		}
		var ids []string
		for _, event := range events {
			ids = append(ids, event.ID)
		}
		status, results := answer(ids)
		if slices.Contains(results, limitedResult) {
			w.Header().Set("Retry-After", "1")
		}
		w.WriteHeader(status)
		fmt.Fprintf(w, `{"results":[%s]}`, strings.Join(results, ","))
	})
	return newShell(t, "BELFRY_URL="+server.URL, "BELFRY_API_KEY=k")
}

const (
	storedResult  = `{"status":"stored"}`
	limitedResult = `{"error":{"code":"4-004-0005","reason":"rate_limited"}}`
	awayResult    = `{"error":{"code":"5-005-0002","reason":"store_unavailable"}}`
	refusedResult = `{"error":{"code":"4-001-0003","reason":"missing_field","message":"type is required"}}`
)

func TestImportWaitsOutRefusalsAndNamesBadLines(t *testing.T) {
	t.Parallel()
	script := [][]string{
		{storedResult, refusedResult, limitedResult, limitedResult}, nil, {`{"status":"stored","replayed":true}`, awayResult}, {storedResult},
	}
	requests, times := make(chan string, len(script)), make(chan time.Time, len(script))
	s := importGateway(t, func(ids []string) (int, []string) {
		results := script[len(requests)]
		requests <- strings.Join(ids, "")
		if times <- time.Now(); results == nil {
			return http.StatusServiceUnavailable, nil
		}
		return http.StatusOK, results
	})
	s.stdin = "{\"id\":\"a\"}\n{\"id\":\"b\"}\n\nbroken\n{\"id\":\"c\"}\n{\"id\":\"d\"}\n"
	got := s.run("import")
	if got.code != exitFailure || got.stdout != "Imported 2, found 1 already there, refused 2.\n" ||
		!strings.HasPrefix(got.stderr, "line 2: type is required (missing_field)\nline 4: it is not JSON") {
		t.Fatalf("got %+v", got)
	}
	if sent := strings.Join([]string{<-requests, <-requests, <-requests, <-requests}, " "); sent != "abcd cd cd d" {
		t.Errorf("sent %s", sent)
	}
	if limitedAt := <-times; (<-times).Sub(limitedAt) < time.Second {
		t.Error("it came back before Retry-After")
	}
}

func TestImportNarrowsDownARequestThatIsTooLarge(t *testing.T) {
	taken := make(chan string, 5)
	s := importGateway(t, func(ids []string) (int, []string) {
		if len(ids) > 2 || slices.Contains(ids, "huge") {
			return http.StatusRequestEntityTooLarge, nil
		}
		for _, id := range ids {
			taken <- id
		}
		return http.StatusOK, slices.Repeat([]string{storedResult}, len(ids))
	})
	file := s.file(`{"id":"a"}` + "\n" + `{"id":"b"}` + "\n" + `{"id":"huge"}` + "\n" + `{"id":"c"}` + "\n" + `{"id":"d"}`)
	s.want(exitFailure, "Imported 4, found 0 already there, refused 1.\nline 3: Request Entity Too Large", "import", file)
	if len(taken) != 4 || <-taken+<-taken+<-taken+<-taken != "abcd" {
		t.Error("the others did not come in order")
	}
}

func TestImportStopsWhereEveryLineWouldFail(t *testing.T) {
	s := importGateway(t, func([]string) (int, []string) { return http.StatusForbidden, nil })
	s.stdin = "\n{}\n{}"
	s.want(exitFailure, "refused 0.\nbelfry: stopped at line 2: Forbidden", "import", "-")
	s.want(exitFailure, "no such file", "import", s.dir+"/absent")
}
