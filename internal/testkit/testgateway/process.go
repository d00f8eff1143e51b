package testgateway

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/belfry-gateway/belfry/internal/testkit/testclient"
)

const (
	startTimeout = 2 * time.Minute
	stopTimeout  = time.Minute
	probePause   = 20 * time.Millisecond
	logTailBytes = 16 << 10
)

// Process is an HTTP server that can be signalled and started again. Unlike
// testenv's servers, how it ends is under test, so its exit status and whole log
// are kept. Its methods may be called concurrently.
type Process struct {
	// Dir holds the log, and is removed by Close.
	Dir     string
	Command []string
	// Env is added to this process's environment, less Belfry's and OpenTelemetry's variables.
	Env []string
	// Probe is a URL that answers 2xx once the server is up.
	Probe  string
	Client *http.Client

	mu      sync.Mutex
	current *run
}

type run struct {
	child  *os.Process
	exited chan struct{}
	// err is written before exited is closed.
	err error
}

// Start starts the server and waits until it is up.
func (p *Process) Start() error {
	if err := p.Launch(); err != nil {
		return err
	}
	return p.AwaitUp()
}

// Launch starts the server without waiting for it.
func (p *Process) Launch() error {
	if p.PID() != 0 {
		return errors.New("the server is already running")
	}
	log, err := os.OpenFile(p.logFile(), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	command := exec.CommandContext(context.Background(), p.Command[0], p.Command[1:]...)
	command.Dir, command.Stdout, command.Stderr, command.SysProcAttr = p.Dir, log, log, childAttributes()
	inherited := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "BELFRY_") || strings.HasPrefix(entry, "OTEL_")
	})
	command.Env = slices.Concat(inherited, []string{"GORACE=atexit_sleep_ms=0"}, p.Env)
	if err := command.Start(); err != nil {
		return err
	}
	started := &run{child: command.Process, exited: make(chan struct{})}
	go func() {
		defer close(started.exited)
		started.err = command.Wait()
	}()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.current = started
	return nil
}

// AwaitUp waits until the probe passes.
func (p *Process) AwaitUp() error {
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	for {
		_, err := testclient.API{URL: p.Probe, HTTP: p.Client}.Do(ctx, http.MethodGet, "", nil, nil, nil)
		if err == nil {
			return nil
		}
		if p.PID() == 0 || ctx.Err() != nil {
			return fmt.Errorf("the server did not come up: %w\n%s", err, p.LogTail())
		}
		time.Sleep(probePause)
	}
}

func (p *Process) lastRun() *run {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.current
}

// PID returns the server's process id, or 0 while it is not running.
func (p *Process) PID() int {
	last := p.lastRun()
	if last == nil {
		return 0
	}
	select {
	case <-last.exited:
		return 0
	default:
		return last.child.Pid
	}
}

// Signal sends a signal, if the server is running.
func (p *Process) Signal(signal os.Signal) {
	if last := p.lastRun(); last != nil {
		_ = last.child.Signal(signal) // It fails only if the server has exited.
	}
}

// Wait waits for the server to exit, and fails unless its status was 0.
func (p *Process) Wait() error {
	last := p.lastRun()
	if last == nil {
		return nil
	}
	select {
	case <-last.exited:
		return last.err
	case <-time.After(stopTimeout):
		p.Signal(syscall.SIGABRT) // A Go program logs its goroutines.
		time.Sleep(time.Second)
		p.Kill()
		return fmt.Errorf("the server was still running after %s", stopTimeout)
	}
}

// Stop sends SIGTERM and waits for a clean exit.
func (p *Process) Stop() error {
	p.Signal(syscall.SIGTERM)
	return p.Wait()
}

// Kill ends the server as `kill -9` does, and waits for it.
func (p *Process) Kill() {
	if last := p.lastRun(); last != nil {
		p.Signal(syscall.SIGKILL)
		<-last.exited
	}
}

// Freeze suspends the server: its sockets stay open, and nothing answers.
func (p *Process) Freeze() { p.Signal(syscall.SIGSTOP) }

// Thaw undoes Freeze.
func (p *Process) Thaw() { p.Signal(syscall.SIGCONT) }

// Close kills the server and removes its directory. It is safe to repeat.
func (p *Process) Close() {
	p.Kill()
	_ = os.RemoveAll(p.Dir) // A leftover temporary directory fails no test.
}

func (p *Process) logFile() string {
	return filepath.Join(p.Dir, "output.log")
}

// Log returns all that the server has written, over all its runs.
func (p *Process) Log() string {
	log, _ := os.ReadFile(p.logFile()) // There is none if it never ran.
	return string(log)
}

// LogTail returns the end of Log.
func (p *Process) LogTail() string {
	log := p.Log()
	return log[max(0, len(log)-logTailBytes):]
}
