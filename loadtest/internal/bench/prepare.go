package bench

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/belfry-gateway/belfry/loadtest/internal/system"
)

// spareFiles are the descriptors that a process needs beside its clients'.
const spareFiles = 100

// TreadLightly makes this process a light neighbour for the server.
func TreadLightly() {
	// Idle threads spin, and each collection scans every client's stack.
	runtime.GOMAXPROCS(max(1, runtime.NumCPU()/2))
	debug.SetGCPercent(400)
}

// CheckFiles fails unless a process here can hold so many connections.
func CheckFiles(connections int) error {
	files, err := system.MaxFiles()
	if err == nil && connections+spareFiles > files {
		return fmt.Errorf("%d connections need more than %d descriptors: raise `ulimit -n`", connections, files)
	}
	return err
}
