//go:build unix && !linux

package socket

import (
	"errors"
	"syscall"
)

func writeDescriptor(fd uintptr, data []byte) (int, error) {
	for {
		count, err := syscall.Write(int(fd), data)
		if !errors.Is(err, syscall.EINTR) {
			return count, err
		}
	}
}
