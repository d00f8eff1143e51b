// Package jqmap runs a jq program on messages.
//
// It runs in child processes. One jq operation can take any amount of time or
// memory, as `"x" * .n` does, and Go can stop neither a goroutine nor an
// allocation. In the gateway such a message would end each replica in turn.
package jqmap

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"time"
)

// A worker is given a chunk of messages at a time, so that callers take turns.
const (
	chunkInputs = 500
	chunkBytes  = 512 << 10
	chunkTime   = 100 * time.Millisecond
)

const (
	maxWorkers = 4
	// silenceLimit is for a worker that cannot keep its own limits.
	silenceLimit = 30 * time.Second
)

// Map may be used concurrently. It starts workers as it needs them.
type Map struct {
	program string
	// slots has a token for each worker that may be busy.
	slots chan struct{}
	idle  chan *child
}

// New takes a program that has passed Check.
func New(program string) *Map {
	workers := min(max(runtime.GOMAXPROCS(0), 2), maxWorkers)
	return &Map{program: program, slots: make(chan struct{}, workers), idle: make(chan *child, workers)}
}

// Close ends the workers. Call it after the calls of Run have returned.
func (m *Map) Close() error {
	for len(m.idle) > 0 {
		(<-m.idle).stop()
	}
	return nil
}

// Run returns the outputs for the first inputs: at least one, and a bounded
// number of bytes. Its error is no fault of an input.
func (m *Map) Run(ctx context.Context, inputs []Input) ([]Output, error) {
	select {
	case m.slots <- struct{}{}:
		defer func() { <-m.slots }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	for inputs = chunk(inputs); ; inputs = inputs[:(len(inputs)+1)/2] {
		c, isNew, err := m.take(ctx)
		if err != nil {
			return nil, fmt.Errorf("start a process for the map: %w", err)
		}
		got, err := c.ask(ctx, inputs)
		if err != nil || got.Last {
			c.stop()
		} else {
			m.idle <- c
		}
		switch {
		case err == nil:
			return got.Outputs, nil
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case isNew && len(inputs) == 1:
			return []Output{{Failure: fmt.Sprintf("its process ended (%s)", c.command.ProcessState)}}, nil
		}
	}
}

func chunk(inputs []Input) []Input {
	size := 0
	for i, input := range inputs {
		if size += len(input.JSON); size >= chunkBytes || i+1 == chunkInputs {
			return inputs[:i+1]
		}
	}
	return inputs
}

func (m *Map) take(ctx context.Context) (c *child, isNew bool, err error) {
	select {
	case c = <-m.idle:
		return c, false, nil
	default:
		c, err = start(ctx, m.program)
		return c, true, err
	}
}

// child is the parent's side of a worker, which exits when its parent does.
type child struct {
	command  *exec.Cmd
	requests *gob.Encoder
	replies  *gob.Decoder
}

func start(ctx context.Context, program string) (*child, error) {
	self, err := ownProgram()
	if err != nil {
		return nil, err
	}
	// The second thread is for the watchdog.
	command := &exec.Cmd{Path: self, Args: []string{workerName}, Env: []string{"GOMAXPROCS=2"}}
	stdin, inErr := command.StdinPipe()
	stdout, outErr := command.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	if err := command.Start(); err != nil {
		return nil, err
	}
	c := &child{command: command, requests: gob.NewEncoder(stdin), replies: gob.NewDecoder(stdout)}
	if _, err := c.ask(ctx, program); err != nil {
		c.stop()
		return nil, err
	}
	return c, nil
}

func ownProgram() (string, error) {
	if runtime.GOOS == "linux" {
		// This is the running program even after an upgrade has replaced its file.
		return "/proc/self/exe", nil
	}
	return os.Executable()
}

func (c *child) ask(ctx context.Context, request any) (got reply, err error) {
	ctx, cancel := context.WithTimeout(ctx, silenceLimit)
	defer cancel()
	spare := context.AfterFunc(ctx, c.kill)
	if err = c.requests.Encode(request); err == nil {
		err = c.replies.Decode(&got)
	}
	got.Last = !spare() || got.Last
	return got, err
}

func (c *child) kill() { _ = c.command.Process.Kill() } // It may have exited.

func (c *child) stop() {
	c.kill()
	_ = c.command.Wait() // Its error is only how it ended.
}
