package config

// Kafka is a consumer group's topics.
type Kafka struct {
	Start string    `yaml:"start"`
	TLS   ClientTLS `yaml:"tls"`
}

func (*Kafka) setDefaults() {}

func (s *Kafka) check(l *loader, key string, used bool) { l.checkClientTLS(key+".tls", s.TLS, used) }

func (*Kafka) reads() string { return "" }
