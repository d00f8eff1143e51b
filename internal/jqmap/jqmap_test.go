package jqmap

import (
	"context"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"
)

func open(t *testing.T, program string) *Map {
	t.Helper()
	if err := Check(program); err != nil {
		t.Fatal(err)
	}
	m := New(program)
	t.Cleanup(func() { m.Close() })
	return m
}

// runAll shows each output as its objects, or as its failure.
func runAll(t *testing.T, m *Map, inputs ...Input) (shown []string) {
	t.Helper()
	for len(shown) < len(inputs) {
		outputs, err := m.Run(t.Context(), inputs[len(shown):])
		if err != nil || len(outputs) == 0 {
			t.Fatalf("got %v, %v", outputs, err)
		}
		for _, output := range outputs {
			shown = append(shown, fmt.Sprintf("%s%s", output.Objects, output.Failure))
		}
	}
	return shown
}

func message(text string) Input { return Input{JSON: []byte(text)} }

func TestOutputs(t *testing.T) {
	t.Setenv("SECRET", "hunter2")
	input := Input{JSON: []byte(`{"id": 12345678901234567890123, "price": 1.10, "to": ["a", "b"]}`), Key: "k", Headers: map[string]string{"h": "v"}}
	for program, want := range map[string]string{
		`{id, text: "\(.id)", next: (.id + 1), price}`: `[{"id":12345678901234567890123,"next":12345678901234567890124,"price":1.10,"text":"12345678901234567890123"}]`,
		`{$key, $subject, h: $headers.h}`:              `[{"h":"v","key":"k","subject":null}]`,
		`{env: env, again: $ENV}`:                      `[{"again":{},"env":{}}]`,
		`{user: .to[]}`:                                `[{"user":"a"} {"user":"b"}]`,
		`.to | map({user: .})`:                         `[{"user":"a"} {"user":"b"}]`,
		`select(.id == 1)`:                             `[]`,
		`{}, halt, {}`:                                 `[{}]`,
		`{}, error("no")`:                              `[]error: no`,
		`.missing`:                                     `[]it gave null instead of an object; to skip a message, use select or empty`,
		`tojson`:                                       `[]it gave a string instead of an object; if the string holds JSON, use fromjson`,
		`true`:                                         `[]it gave a value of the type boolean instead of an object`,
		`range(1001) | {}`:                             `[]it gave more than 1000 events`,
		`range(5) | {a: ("x" * 1000000)}`:              `[]it gave more than 4 MiB of events`,
		`error("é" * 1000)`:                            `[]error: ` + strings.Repeat("é", 246),
	} {
		if got := runAll(t, open(t, program), input)[0]; got != want {
			t.Errorf("%s gave %.200s, want %.200s", program, got, want)
		}
	}
}

func TestProgramsThatDoNotCompile(t *testing.T) {
	for program, want := range map[string]string{
		"{a: 1}\n| {b: }":     "on line 2",
		`nosuch`:              "nosuch/0",
		`$topic`:              "$topic",
		`import "a" as $a; .`: "cannot load module",
		`input`:               "not allowed",
	} {
		if err := Check(program); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", program, err, want)
		}
	}
}

func TestARunawayFailsOnlyItsMessage(t *testing.T) {
	const memory, time = "[]it needed more than 256 MiB", "[]it ran for more than 1s"
	// Which limit comes first depends on the machine, for a program that takes both.
	const either = "[]it "
	for runaway, want := range map[string]string{
		`until(false; .)`: time,
		`reduce range(60) as $i (0; [., .]) | {same: (. == .)}`: time,
		`{a: ("x" * 2000000000)}`:                               memory,
		`reduce range(60) as $i ("x"; . + .)`:                   either,
		`reduce range(60) as $i (0; [., .]) | {a: .}`:           either,
		`def f: [f]; f`: either,
	} {
		t.Run(runaway, func(t *testing.T) {
			got := runAll(t, open(t, `if . == 2 then `+runaway+` else {n: .} end`), message("1"), message("2"), message("3"))
			if got[0] != `[{"n":1}]` || !strings.HasPrefix(got[1], want) || strings.Contains(got[1], "gave") || got[2] != `[{"n":3}]` {
				t.Errorf("got %q", got)
			}
		})
	}
}

func TestAReplyIsBoundedInBytes(t *testing.T) {
	outputs, err := open(t, `{a: ("x" * 300000)}`).Run(t.Context(), []Input{message("1"), message("2"), message("3")})
	if err != nil || len(outputs) == 0 || len(outputs) > 2 {
		t.Errorf("got %d outputs and %v", len(outputs), err)
	}
}

func TestAWorkerThatWasKilledFailsNoMessage(t *testing.T) {
	m := open(t, `{n: .}`)
	runAll(t, m, message("1"))
	worker := <-m.idle
	worker.kill()
	m.idle <- worker
	if got := runAll(t, m, message("2")); got[0] != `[{"n":2}]` {
		t.Errorf("got %q", got)
	}
}

func TestAWorkerOutlastsTheSignalsOfADrain(t *testing.T) {
	m := open(t, `{n: .}`)
	runAll(t, m, message("1"))
	worker := <-m.idle
	defer worker.stop()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT} {
		if err := worker.command.Process.Signal(signal); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := worker.ask(t.Context(), []Input{message("2")}); err != nil || len(got.Outputs) != 1 {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestACancelledRunFailsNoMessage(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if outputs, err := open(t, `until(false; .)`).Run(ctx, []Input{message("1")}); err == nil {
		t.Errorf("got %v", outputs)
	}
}
