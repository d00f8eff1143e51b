package trace_test

import (
	"strings"
	"testing"

	"github.com/belfry-gateway/belfry/internal/trace"
)

func TestID(t *testing.T) {
	const id = "4bf92f3577b34da6a3ce929d0e0e4736"
	for traceparent, want := range map[string]string{
		trace.Example:                                                  id,
		"01" + trace.Example[2:] + "-more":                             id,
		"01" + trace.Example[2:] + "-a\r\nb:":                          "",
		trace.Example + "-more":                                        "",
		"ff" + trace.Example[2:]:                                       "",
		strings.ToUpper(trace.Example):                                 "",
		strings.Replace(trace.Example, id, strings.Repeat("0", 32), 1): "",
		"": "",
	} {
		if got := trace.ID(traceparent); got != want {
			t.Errorf("%q: got %q, want %q", traceparent, got, want)
		}
	}
}
