package socket

import (
	"math"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// unsentLimit bounds what the kernel holds for a peer beyond the bytes in
// flight. Without it, each client that never reads pins megabytes there.
const unsentLimit = 128 << 10

// writeDescriptor never blocks, so it spares the scheduler the news of a system
// call. Unlike write, sendto also skips the file layer.
func writeDescriptor(fd uintptr, data []byte) (int, error) {
	for {
		count, _, errno := unix.RawSyscall6(unix.SYS_SENDTO, fd,
			uintptr(unsafe.Pointer(&data[0])), // The kernel reads data only during the call.
			uintptr(len(data)), unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL, 0, 0)
		if errno == 0 {
			return int(count), nil
		}
		if errno != unix.EINTR {
			return 0, errno
		}
	}
}

// tune sets options that a connection can do without, so failures are ignored.
func tune(raw syscall.RawConn, peerTimeout time.Duration) {
	_ = raw.Control(func(fd uintptr) {
		_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, unsentLimit)
		_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(min(peerTimeout.Milliseconds(), math.MaxInt32)))
	})
}

// liftUnsentLimit makes room in the kernel for a full queue, so that a slow peer
// can still learn why it was closed.
func liftUnsentLimit(raw syscall.RawConn) {
	_ = raw.Control(func(fd uintptr) {
		_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, math.MaxInt32)
	})
}

// unacknowledged returns the bytes in the kernel's send queue, or 0 if unknown.
func unacknowledged(raw syscall.RawConn) (bytes int) {
	_ = raw.Control(func(fd uintptr) { bytes, _ = unix.IoctlGetInt(int(fd), unix.SIOCOUTQ) })
	return bytes
}
