package bench

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"

	"github.com/belfry-gateway/belfry/loadtest/internal/crowd"
	"github.com/belfry-gateway/belfry/loadtest/internal/system"
)

// HoldCommand is the argument that makes this program call Hold.
const HoldCommand = "hold"

// A holder is a process that holds part of a crowd, since one process has too few
// descriptors for all of it. It reads a holdOrder, and then numbers of rounds. It
// answers each number once its clients are ready and have had that many events.
type holder struct {
	process *exec.Cmd
	input   io.WriteCloser
	answers *json.Decoder
}

type holdOrder struct {
	URLs        []string
	First, Size int
	SSE         bool
}

type holdAnswer struct {
	Tally   crowd.Tally
	Failure string
}

// Hold is a holder's whole life, which ends with its input.
func Hold(ctx context.Context, input io.Reader, output io.Writer) error {
	var order holdOrder
	orders := json.NewDecoder(input)
	if err := orders.Decode(&order); err != nil {
		return err
	}
	options := crowd.Options{Protocol: system.NewBelfryProtocol(system.App, system.Tenant), First: order.First, Size: order.Size, SSE: order.SSE}
	for _, url := range order.URLs {
		endpoint, err := crowd.ParseEndpoint(url)
		if err != nil {
			return err
		}
		options.Endpoints = append(options.Endpoints, endpoint)
	}
	clients := crowd.New(options)
	defer clients.Disconnect()
	if _, err := clients.Connect(ctx, calmHandshakes); err != nil {
		return err
	}
	for orders.More() {
		var rounds int64
		if err := orders.Decode(&rounds); err != nil {
			return err
		}
		err := clients.AwaitReady(ctx)
		if err == nil && rounds > 0 {
			err = clients.AwaitDelivered(ctx, rounds*int64(order.Size))
		}
		answer := holdAnswer{Tally: clients.Tally()}
		if err != nil {
			answer.Failure = err.Error()
		}
		if err := json.NewEncoder(output).Encode(answer); err != nil {
			return err
		}
	}
	return nil
}

type holderSet []holder

func (s *holderSet) start(ctx context.Context, order holdOrder) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	process := exec.CommandContext(ctx, self, HoldCommand)
	process.Stderr = os.Stderr
	input, inputErr := process.StdinPipe()
	output, outputErr := process.StdoutPipe()
	if err := errors.Join(inputErr, outputErr); err != nil {
		return err
	}
	if err := process.Start(); err != nil {
		return err
	}
	*s = append(*s, holder{process, input, json.NewDecoder(output)})
	return json.NewEncoder(input).Encode(order)
}

// await waits for every holder's clients to be ready and, unless rounds is 0, to
// have had exactly that many events each.
func (s *holderSet) await(rounds int64) (total crowd.Tally, err error) {
	for _, each := range *s {
		if _, err := fmt.Fprintln(each.input, rounds); err != nil {
			return total, err
		}
		var answer holdAnswer
		if err := each.answers.Decode(&answer); err != nil {
			return total, fmt.Errorf("a generator process ended: %w", err)
		}
		if answer.Failure != "" {
			return total, errors.New(answer.Failure)
		}
		total.Delivered += answer.Tally.Delivered
		total.Reordered += answer.Tally.Reordered
		total.Dropped += answer.Tally.Dropped
		total.Refused += answer.Tally.Refused
	}
	return total, nil
}

func (s *holderSet) stop() {
	for _, each := range *s {
		_ = each.process.Process.Kill() // It has given its last answer.
		_ = each.process.Wait()
	}
}
