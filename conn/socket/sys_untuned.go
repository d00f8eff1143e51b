//go:build !linux

package socket

import (
	"syscall"
	"time"
)

// Outside Linux the kernel's queue keeps its defaults, and is not watched.

func tune(syscall.RawConn, time.Duration) {}

func liftUnsentLimit(syscall.RawConn) {}

func unacknowledged(syscall.RawConn) int { return 0 }

func newReader(*Pool) reader { return parkedReader{} }
