package crowd

import (
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const sourceAddresses = 16

// sourceAddress spreads clients of a loopback server over 127.0.0.2 and up,
// because one address has only about 28,000 ports.
func sourceAddress(server net.IP, number int) net.Addr {
	if !server.IsLoopback() || server.To4() == nil {
		return nil
	}
	return &net.TCPAddr{IP: net.IPv4(127, 0, 0, byte(2+number%sourceAddresses))}
}

// sharePorts leaves the choice of a port to connect, which is much faster than bind's.
func sharePorts(fd int) error {
	return unix.SetsockoptInt(fd, unix.IPPROTO_IP, unix.IP_BIND_ADDRESS_NO_PORT, 1)
}

// alarm sleeps on a timerfd. Go's own timers can be a millisecond late, which
// would be added to every latency.
type alarm struct {
	fd   int
	file *os.File
}

func newAlarm() (*alarm, error) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	return &alarm{fd: fd, file: os.NewFile(uintptr(fd), "timerfd")}, nil
}

func (a *alarm) sleep(d time.Duration) error {
	if d <= 0 {
		return nil
	}
	if err := unix.TimerfdSettime(a.fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(d))}, nil); err != nil {
		return err
	}
	var expirations [8]byte
	_, err := a.file.Read(expirations[:])
	return err
}

func (a *alarm) close() {
	_ = a.file.Close()
}
