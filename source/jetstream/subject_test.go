package jetstream

import "testing"

func TestOverlap(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"a.b", "a.b"}: true, {"a.*", "a.b"}: true, {"a.*", "*.b"}: true, {"a.>", "a.b.c"}: true, {">", "a"}: true, {"a.*.>", "*.b.c"}: true,
		{"a.b", "a.c"}: false, {"a.>", "a"}: false, {"a.*", "a.b.c"}: false, {"a", "a.b"}: false, {"a.>", "ab.c"}: false, {"*", "a.>"}: false,
	} {
		if overlap(pair[0], pair[1]) != want || overlap(pair[1], pair[0]) != want {
			t.Errorf("%q: want %v", pair, want)
		}
	}
}
