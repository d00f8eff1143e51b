package cli

import "testing"

func TestSourcesTry(t *testing.T) {
	s := newShell(t)
	file := s.file(`
sources:
  - name: issues
    stream: issues
    map: |
      select(.kind == "assigned")
      | {type: "issue.assigned", users: [.assignee], title: "\($key) \($subject) \($headers.by)"} + .extra
`)
	try := []string{"sources", "try", "issues", "-c", file, "--key", "k", "--subject", "s", "-H", "by=a;b=c"}
	s.stdin = "\uFEFF{\"kind\": \"assigned\",\r\n \"assignee\": 12345678901234567890}\r\n"
	if got := s.want(0, "", try...); got != `{"title":"k s a;b=c","type":"issue.assigned","users":[12345678901234567890]}` {
		t.Errorf("got %s", got)
	}
	for _, c := range []struct {
		stdin, says string
		code        int
	}{
		{`{"kind": "closed"}`, "would be filtered out", 0},
		{`{"kind": "assigned", "assignee": 1, "extra": {"titel": ""}}`, "1 unknown", 0},
		{`{"kind": "assigned"}`, "(invalid_field): in the map's output: users[0]", 1},
		{`[1]`, "(map_failed): the map failed: expected an object", 1},
		{`{"kind": `, "(malformed_json)", 1},
	} {
		s.stdin = c.stdin
		s.want(c.code, c.says, try...)
	}
	s.want(2, "the sources are issues", "sources", "try", "other", "-c", file)
	s.want(2, "--config", "sources", "try", "issues")
	s.want(2, "sources[0].map does not compile", "sources", "try", "a", "-c", s.file("sources: [{stream: a, map: '{a: }'}]"))
	s.want(2, "write `map: |`", "sources", "try", "a", "-c", s.file("sources: [{stream: a, map: {type: .t}}]"))
}
