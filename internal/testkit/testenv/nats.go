package testenv

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
)

// NATS is a running server with JetStream, which keeps its data across a
// restart. BELFRY_TEST_NATS_SERVER_BIN selects the program.
type NATS struct{ *process }

// StartNATS returns a server that the test may break.
func StartNATS(t TB, configuration string) *NATS {
	t.Helper()
	server, err := NewNATS(configuration)
	return owned(t, server, err)
}

// NewNATS starts a server, with more lines for its configuration file.
func NewNATS(configuration string) (*NATS, error) {
	path, err := findBinary("nats-server", "BELFRY_TEST_NATS_SERVER_BIN")
	if err != nil {
		return nil, err
	}
	base, err := newProcess(path, false)
	if err != nil {
		return nil, err
	}
	n := &NATS{base}
	n.args = []string{"--config", n.file("nats.conf")}
	// The log tells of readiness whatever credentials the server demands.
	n.probe = func(ctx context.Context) error {
		log, err := os.ReadFile(n.file("output.log"))
		if bytes.LastIndex(log, []byte("Server is ready")) <= bytes.LastIndex(log, []byte("Starting nats-server")) {
			return errors.Join(err, errors.New("it is not ready"))
		}
		return n.accepts(ctx)
	}
	text := fmt.Sprintf("listen: %q\nmax_payload: 4MB\njetstream {store_dir: %q}\n", n.Addr(), n.dir)
	if err := n.startWithFile("nats.conf", text+configuration); err != nil {
		return nil, err
	}
	return n, nil
}

// URL returns the server's address, without credentials.
func (n *NATS) URL() string { return "nats://" + n.Addr() }
