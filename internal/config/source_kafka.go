package config

import (
	"cmp"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The SASL mechanisms of a Kafka source.
const (
	SASLPlain       = "plain"
	SASLScramSHA256 = "scram-sha-256"
	SASLScramSHA512 = "scram-sha-512"
)

const kafkaPort = "9092"

var kafkaTopicPattern = regexp.MustCompile(`^[A-Za-z0-9._-]{1,249}$`)

// Kafka is a consumer group's topics. After Load, each broker is a host and a
// port, and both lists are sorted and without repeats.
type Kafka struct {
	Brokers  []string  `yaml:"brokers"`
	Topics   []string  `yaml:"topics"`
	Group    string    `yaml:"group"`
	ClientID string    `yaml:"client_id"`
	Start    string    `yaml:"start"`
	SASL     SASL      `yaml:"sasl"`
	TLS      ClientTLS `yaml:"tls"`
}

// SASL is how Belfry logs in to Kafka. It does not without a Username.
type SASL struct {
	Mechanism string `yaml:"mechanism"`
	Username  string `yaml:"username"`
	Password  string `yaml:"password"`
}

func (s *Kafka) setDefaults() { s.Group, s.ClientID = "belfry", "belfry" }

func (s *Kafka) check(l *loader, key string, used bool) {
	if len(s.Brokers) == 0 {
		l.fail(key+".brokers", "must list at least one broker, as in [kafka:9092]")
	}
	for i, broker := range s.Brokers {
		s.Brokers[i] = s.checkBroker(l, item(key+".brokers", i), broker)
	}
	if len(s.Topics) == 0 {
		l.fail(key+".topics", "must list at least one topic")
	}
	for i, topic := range s.Topics {
		if !kafkaTopicPattern.MatchString(topic) {
			l.fail(item(key+".topics", i), "must be a topic's name, of up to 249 letters, digits, dots, hyphens and underscores; it cannot be a pattern")
		}
	}
	s.Brokers, s.Topics = slices.Compact(slices.Sorted(slices.Values(s.Brokers))), slices.Compact(slices.Sorted(slices.Values(s.Topics)))
	if s.Group == "" {
		l.fail(key+".group", "must not be empty")
	}
	s.SASL.check(l, key+".sasl")
	l.checkClientTLS(key+".tls", s.TLS, used)
}

// checkBroker returns a host and a port. It takes the prefixes with which Kafka
// and its vendors print a listener, as in SASL_SSL://kafka:9093.
func (s *Kafka) checkBroker(l *loader, key, broker string) string {
	if protocol, address, found := strings.Cut(broker, "://"); found {
		switch broker, protocol = strings.TrimSuffix(address, "/"), strings.ToUpper(protocol); protocol {
		case "SSL", "SASL_SSL", "KAFKA+SSL":
			s.TLS.Enabled = true
		case "PLAINTEXT", "SASL_PLAINTEXT", "KAFKA":
		default:
			l.fail(key, "must be host:port, with no prefix or one of PLAINTEXT://, SSL://, SASL_PLAINTEXT:// and SASL_SSL://")
			return ""
		}
		if strings.HasPrefix(protocol, "SASL") && s.SASL == (SASL{}) {
			l.fail(key, "is a SASL listener, so the source needs sasl.username and sasl.password")
		}
	}
	host, port, err := net.SplitHostPort(broker)
	if err != nil {
		host, port, err = net.SplitHostPort(broker + ":" + kafkaPort)
	}
	number, _ := strconv.ParseUint(port, 10, 17) // 0 or too large if it is no port
	switch {
	case strings.Contains(broker, "@"):
		l.fail(key, "must not hold credentials; they belong in sasl.username and sasl.password")
	case err != nil || host == "" || strings.ContainsAny(host, "/, ") || number < 1 || number > 65535:
		l.fail(key, "must be one host:port, as in kafka:9092")
	}
	return net.JoinHostPort(host, port)
}

func (s *SASL) check(l *loader, key string) {
	if *s == (SASL{}) {
		return
	}
	s.Mechanism = strings.ReplaceAll(cmp.Or(s.Mechanism, SASLPlain), "_", "-")
	l.checkChoice(key+".mechanism", &s.Mechanism, SASLPlain, SASLScramSHA256, SASLScramSHA512)
	if s.Username == "" || s.Password == "" {
		l.fail(key, "needs both a username and a password")
	}
}

func (s *Kafka) reads() string { return fmt.Sprintf("%q %q %q", s.Brokers, s.Group, s.Topics) }

// overlaps reports whether both sections are set, and one group would deal a topic's partitions between them.
func (s *Kafka) overlaps(other *Kafka) bool {
	meet := func(one, other []string) bool {
		return slices.ContainsFunc(one, func(name string) bool { return slices.Contains(other, name) })
	}
	return s != nil && other != nil && s.Group == other.Group && meet(s.Brokers, other.Brokers) && meet(s.Topics, other.Topics)
}
