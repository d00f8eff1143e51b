//go:build !linux

package crowd

import (
	"net"
	"time"
)

func sourceAddress(net.IP, int) net.Addr { return nil }

func sharePorts(int) error { return nil }

type alarm struct{}

func newAlarm() (*alarm, error) { return &alarm{}, nil }

func (*alarm) sleep(d time.Duration) error {
	time.Sleep(d)
	return nil
}

func (*alarm) close() {}
