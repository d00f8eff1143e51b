// Package zone finds a user's time zone.
package zone

import (
	"sync"
	"time"
	_ "time/tzdata" // A container may have no zones of its own.
)

// loaded has each *time.Location by its name, since loading one reads a file.
var loaded sync.Map

// Named takes a name that preferences have accepted, or "" for UTC.
func Named(name string) *time.Location {
	if zone, known := loaded.Load(name); known {
		return zone.(*time.Location)
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		// Only a replica with a newer list of zones can have accepted the name.
		zone = time.UTC
	}
	loaded.Store(name, zone)
	return zone
}
