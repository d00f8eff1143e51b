package testenv

import (
	"errors"
	"fmt"
	"path/filepath"
	"time"
)

// clockBehind returns the environment in which a program's wall clock is behind.
func clockBehind(by time.Duration) ([]string, error) {
	libraries, _ := filepath.Glob("/usr/lib/*/faketime/libfaketime.so.1") // fails only on a malformed pattern
	if len(libraries) == 0 {
		return nil, errors.New("libfaketime is not installed: run `make tools` on Debian")
	}
	return []string{"LD_PRELOAD=" + libraries[0], fmt.Sprintf("FAKETIME=-%.0f", by.Seconds()), "FAKETIME_DONT_FAKE_MONOTONIC=1"}, nil
}

// RestartAt starts the server anew, with its clock at about a time in the past.
func (p *Postgres) RestartAt(past time.Time) (err error) {
	p.Stop()
	if p.env, err = clockBehind(time.Since(past)); err != nil {
		return err
	}
	return p.Start()
}
