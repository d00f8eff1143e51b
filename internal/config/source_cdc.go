package config

import "regexp"

var slotPattern = regexp.MustCompile(`^[a-z0-9_]{1,63}$`)

// maxPostgresName is where Postgres cuts a name off.
const maxPostgresName = 63

// CDC is a Postgres replication slot.
type CDC struct {
	URL  string `yaml:"url"`
	Slot string `yaml:"slot"`
	// Publication names the tables whose rows are read.
	Publication string `yaml:"publication"`
	// Prefix picks the logical messages that are read.
	Prefix string `yaml:"prefix"`
	// Start changes nothing, since a slot has only what is committed after it was made.
	Start string `yaml:"start"`
}

func (s *CDC) setDefaults() { s.Slot, s.Publication, s.Prefix = "belfry", "belfry", "belfry" }

func (s *CDC) check(l *loader, key string, used bool) {
	if s.URL == "" && !l.failed[key+".url"] {
		l.fail(key, "needs a url, such as postgres://user:password@host:5432/database")
	}
	l.checkPostgresURL(key+".url", s.URL, used)
	if !slotPattern.MatchString(s.Slot) {
		l.fail(key+".slot", "must be 1 to %d lower-case letters, digits and underscores, as Postgres requires", maxPostgresName)
	}
	if s.Publication == "" || len(s.Publication) > maxPostgresName {
		l.fail(key+".publication", "must be the name of one publication, of 1 to %d bytes", maxPostgresName)
	}
	if s.Prefix == "" {
		l.fail(key+".prefix", "must not be empty")
	}
}

func (s *CDC) reads() string { return s.URL + "\x00" + s.Slot }
