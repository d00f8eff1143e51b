package config

// AMQP is a RabbitMQ queue.
type AMQP struct {
	TLS ClientTLS `yaml:"tls"`
}

func (*AMQP) setDefaults() {}

func (s *AMQP) check(l *loader, key string, used bool) { l.checkClientTLS(key+".tls", s.TLS, used) }

func (*AMQP) reads() string { return "" }
