//go:build unix

package socket

import (
	"errors"
	"syscall"
)

const hasDescriptors = true

func wouldBlock(err error) bool { return err != nil && errors.Is(err, syscall.EAGAIN) }

func readDescriptor(fd uintptr, buffer []byte) (int, error) {
	for {
		count, err := syscall.Read(int(fd), buffer)
		if !errors.Is(err, syscall.EINTR) {
			return count, err
		}
	}
}
