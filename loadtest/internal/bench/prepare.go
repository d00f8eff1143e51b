package bench

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/belfry-gateway/belfry/loadtest/internal/system"
)

// spareFiles are the descriptors that a process needs beside its clients'.
const spareFiles = 100

// Prepare makes this process a light neighbour for the server, and checks that it
// can hold so many connections.
func Prepare(connections int) error {
	// Idle threads spin, and each collection scans every client's stack.
	runtime.GOMAXPROCS(max(1, runtime.NumCPU()/2))
	debug.SetGCPercent(400)

	files, err := system.MaxFiles()
	if err == nil && connections+spareFiles > files {
		return fmt.Errorf("%d connections need more than %d descriptors: raise `ulimit -n`", connections, files)
	}
	return err
}
