package cli

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/belfry-gateway/belfry/internal/config"
)

const asCommand = "BELFRY_TEST_AS_COMMAND"

// TestMain can stand in for the command, with a gateway whose drain never ends.
func TestMain(m *testing.M) {
	if os.Getenv(asCommand) == "" {
		os.Exit(m.Run())
	}
	os.Exit(Main(Gateway{Serve: func(ctx context.Context, _ *config.Config, _ ServeOptions) error {
		fmt.Println("serving")
		<-ctx.Done()
		fmt.Println("draining")
		time.Sleep(time.Minute)
		return nil
	}}))
}

func TestSecondSignalEndsTheDrain(t *testing.T) {
	command := exec.CommandContext(t.Context(), os.Args[0], "serve")
	command.Env = newShell(t, asCommand+"=1", "BELFRY_API_KEY=k").environ
	output, err := command.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewScanner(output)
	for _, step := range []struct {
		state string
		then  os.Signal
	}{{"serving", syscall.SIGTERM}, {"draining", os.Interrupt}} {
		if !lines.Scan() || lines.Text() != step.state {
			t.Fatalf("got %q, want %s", lines.Text(), step.state)
		}
		if err := command.Process.Signal(step.then); err != nil {
			t.Fatal(err)
		}
	}
	if err := command.Wait(); command.ProcessState.ExitCode() != 130 {
		t.Errorf("ended with %v", err)
	}
}
