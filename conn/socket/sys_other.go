//go:build !unix

package socket

import "errors"

// Without descriptors, every connection takes the path that TLS takes.
const hasDescriptors = false

func wouldBlock(error) bool { return false }

func readDescriptor(uintptr, []byte) (int, error) { return 0, errors.ErrUnsupported }

func writeDescriptor(uintptr, []byte) (int, error) { return 0, errors.ErrUnsupported }
