package config

// NATS is a JetStream consumer.
type NATS struct {
	Start string    `yaml:"start"`
	TLS   ClientTLS `yaml:"tls"`
}

func (*NATS) setDefaults() {}

func (s *NATS) check(l *loader, key string, used bool) { l.checkClientTLS(key+".tls", s.TLS, used) }

func (*NATS) reads() string { return "" }
