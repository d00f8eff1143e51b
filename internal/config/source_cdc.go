package config

// CDC is a Postgres replication slot.
type CDC struct {
	Start string `yaml:"start"`
}

func (*CDC) setDefaults() {}

func (s *CDC) check(l *loader, key string, used bool) {}

func (*CDC) reads() string { return "" }
