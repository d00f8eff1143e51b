package jqmap

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"syscall"
	"time"
)

const (
	// workerName, as the name of this program, makes it a worker.
	workerName = "belfry-map"

	maxTime   = time.Second
	maxMemory = 256 << 20
	tick      = 5 * time.Millisecond
)

// reply has the outputs for the first inputs of a request: at least one.
type reply struct {
	Outputs []Output
	// Last says that the worker has exited.
	Last bool
}

// Starting here makes a worker of any program that has this package, tests included.
func init() {
	if len(os.Args) == 0 || os.Args[0] != workerName {
		return
	}
	// The parent drains on these, and needs its workers meanwhile.
	signal.Ignore(os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// Garbage must not count against the limit.
	debug.SetMemoryLimit(maxMemory * 3 / 4)
	// The main goroutine is tied to its thread during init, which makes every wait slow.
	done := make(chan error)
	go func() { done <- (&worker{replies: gob.NewEncoder(os.Stdout)}).serve(gob.NewDecoder(os.Stdin)) }()
	if err := <-done; !errors.Is(err, io.EOF) {
		os.Exit(1)
	}
	os.Exit(0)
}

// worker is the child's side. It reads a program, and then lists of inputs.
type worker struct {
	replies *gob.Encoder

	mu      sync.Mutex
	outputs []Output
	// running says that an input is under way, and ticks for how long.
	running bool
	ticks   int
}

func (w *worker) serve(requests *gob.Decoder) error {
	var program string
	if err := requests.Decode(&program); err != nil {
		return err
	}
	code, err := compile(program)
	if err != nil {
		return err
	}
	clock := time.NewTicker(tick)
	go w.watch(clock.C)
	for {
		// The first reply is empty, and says that the worker is ready.
		clock.Stop()
		if err := w.replies.Encode(reply{Outputs: w.outputs}); err != nil {
			return err
		}
		var inputs []Input
		if err := requests.Decode(&inputs); err != nil {
			return err
		}
		clock.Reset(tick)
		w.with(func() { w.outputs = nil })
		started, size := time.Now(), 0
		for _, input := range inputs {
			w.with(func() { w.running, w.ticks = true, 0 })
			output := run(code, input)
			w.with(func() { w.running, w.outputs = false, append(w.outputs, output) })
			for _, object := range output.Objects {
				size += len(object)
			}
			if size >= chunkBytes || time.Since(started) >= chunkTime {
				break
			}
		}
	}
}

func (w *worker) with(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
}

// watch ends the process when an input passes a limit, since jq cannot be stopped
// within one operation. It counts ticks, not time, so that a freeze fails no message.
func (w *worker) watch(ticks <-chan time.Time) {
	memory := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	for range ticks {
		metrics.Read(memory)
		w.with(func() {
			switch w.ticks++; {
			case !w.running:
			case memory[0].Value.Uint64()+memory[1].Value.Uint64() > maxMemory:
				w.giveUpLocked(fmt.Sprintf("it needed more than %d MiB of memory", maxMemory>>20))
			case w.ticks > int(maxTime/tick):
				w.giveUpLocked(fmt.Sprintf("it ran for more than %s", maxTime))
			}
		})
	}
}

func (w *worker) giveUpLocked(failure string) {
	_ = w.replies.Encode(reply{Outputs: append(w.outputs, Output{Failure: failure}), Last: true}) // The parent sees the exit.
	os.Exit(1)
}
