package config

import (
	"net/url"
	"slices"
	"strconv"
	"strings"
)

const maxQueueName = 255

// AMQP is a RabbitMQ queue.
type AMQP struct {
	URL   string    `yaml:"url"`
	Queue string    `yaml:"queue"`
	TLS   ClientTLS `yaml:"tls"`
}

func (*AMQP) setDefaults() {}

func (s *AMQP) check(l *loader, key string, used bool) {
	if problem := s.urlProblem(); problem != "" {
		l.fail(key+".url", "%s", problem)
	}
	if s.Queue == "" {
		l.fail(key, "needs a queue")
	} else if len(s.Queue) > maxQueueName {
		l.fail(key+".queue", "must be at most %d bytes", maxQueueName)
	}
	l.checkClientTLS(key+".tls", s.TLS, used)
}

// urlProblem never quotes the URL, which may hold a password.
func (s *AMQP) urlProblem() string {
	const example = "amqp://user:password@host:5672/vhost"
	parsed, err := url.Parse(s.URL)
	switch {
	case s.URL == "":
		return "is missing; write it as " + example
	case !strings.HasPrefix(s.URL, "amqp://") && !strings.HasPrefix(s.URL, "amqps://"):
		return "must start with amqp:// or amqps://, as in " + example
	case err != nil || parsed.Hostname() == "" || strings.Contains(s.URL, " ") || strings.Contains(parsed.EscapedPath()+parsed.RawQuery+parsed.Fragment, "@"):
		return "is not a valid URL such as " + example + "; symbols in a password must be percent-encoded"
	case strings.Contains(parsed.Host, ","):
		return "must name one host; put a cluster behind one name or a load balancer"
	}
	parameters := parsed.Query()
	for _, name := range sortedKeys(parameters) {
		switch name {
		case "connection_timeout", "channel_max":
			if _, err := strconv.ParseUint(parameters.Get(name), 10, 16); err != nil {
				return "must have a number up to 65535 as its " + name
			}
		case "auth_mechanism":
			if slices.ContainsFunc(parameters[name], func(mechanism string) bool {
				return !slices.Contains([]string{"plain", "amqplain", "external"}, strings.ToLower(mechanism))
			}) {
				return "must have plain, amqplain or external as its auth_mechanism"
			}
		case "cacertfile", "certfile", "keyfile", "server_name_indication":
			if parsed.Scheme != "amqps" || s.TLS != (ClientTLS{}) {
				return "may have " + name + " only with amqps:// and without a tls section"
			}
		}
	}
	return ""
}

func (s *AMQP) reads() string { return s.URL + "\x00" + s.Queue }
