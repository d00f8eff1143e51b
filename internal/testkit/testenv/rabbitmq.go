package testenv

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
)

// The user "reader" may only read.
const rabbitDefinitions = `{
"vhosts": [{"name": "/"}],
"users": [{"name": "admin", "password": "secret", "tags": ""}, {"name": "reader", "password": "secret", "tags": ""}],
"permissions": [
	{"user": "admin", "vhost": "/", "configure": ".*", "write": ".*", "read": ".*"},
	{"user": "reader", "vhost": "/", "configure": "", "write": "", "read": ".*"}]
}`

const rabbitConfiguration = `listeners.tcp.1 = %s
listeners.ssl.1 = %s
ssl_options.cacertfile = %[3]s
ssl_options.certfile = %[3]s
ssl_options.keyfile = %s
ssl_options.verify = verify_peer
ssl_options.fail_if_no_peer_cert = false
ssl_cert_login_from = common_name
auth_mechanisms.1 = PLAIN
auth_mechanisms.2 = EXTERNAL
load_definitions = %s
log.console = true
log.file = false
`

// RabbitMQ is a running node, which keeps its data across a restart. It takes
// seconds to start, so tests should share one. BELFRY_TEST_RABBITMQ_SERVER_BIN
// selects the program.
type RabbitMQ struct {
	*process
	// TLSAddr serves Certificate, and takes the common name of a client's certificate as its user.
	TLSAddr     string
	Certificate *Certificate
	// epmd is Erlang's name server. Left to itself, a node would start one that outlives it.
	epmd *process
}

// StartRabbitMQ returns a node that the test may break.
func StartRabbitMQ(t TB) *RabbitMQ {
	t.Helper()
	server, err := NewRabbitMQ()
	return owned(t, server, err)
}

// NewRabbitMQ starts a node.
func NewRabbitMQ() (*RabbitMQ, error) {
	path, err := findBinary("rabbitmq-server", "BELFRY_TEST_RABBITMQ_SERVER_BIN")
	if err != nil {
		return nil, err
	}
	if path == "/usr/sbin/rabbitmq-server" {
		// Debian's wrapper runs only the system's own node.
		path = "/usr/lib/rabbitmq/bin/rabbitmq-server"
	}
	r := &RabbitMQ{}
	if r.epmd, err = newEPMD(); err != nil {
		return nil, err
	}
	if r.process, err = newProcess(path, false); err != nil {
		r.epmd.Close()
		return nil, err
	}
	if err = r.configure(); err == nil {
		err = r.Start()
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func newEPMD() (*process, error) {
	path, err := findBinary("epmd", "BELFRY_TEST_EPMD_BIN", "/opt/homebrew/opt/erlang*/bin")
	if err != nil {
		return nil, err
	}
	epmd, err := newProcess(path, false)
	if err != nil {
		return nil, err
	}
	epmd.args, epmd.probe = []string{"-address", "127.0.0.1", "-port", strconv.Itoa(epmd.port)}, epmd.accepts
	if err := epmd.Start(); err != nil {
		epmd.Close()
		return nil, err
	}
	return epmd, nil
}

func (r *RabbitMQ) configure() error {
	tlsPort, tlsErr := FreePort()
	distributionPort, distributionErr := FreePort()
	certificate, err := NewCertificate(r.dir)
	if err := errors.Join(tlsErr, distributionErr, err); err != nil {
		return err
	}
	r.TLSAddr, r.Certificate, r.probe = loopback(tlsPort), certificate, r.accepts
	r.env = []string{
		"HOME=" + r.dir,
		"PATH=" + filepath.Dir(r.path) + string(filepath.ListSeparator) + os.Getenv("PATH"),
		"ERL_EPMD_ADDRESS=127.0.0.1",
		"ERL_EPMD_PORT=" + strconv.Itoa(r.epmd.port),
		"ERL_AFLAGS=-noinput -start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
		// With this the script becomes the server, instead of its parent, so that signals reach it.
		"RABBITMQ_ALLOW_INPUT=1",
		"RABBITMQ_SCHEDULER_BIND_TYPE=u",
		"RABBITMQ_NODENAME=belfry@localhost",
		"RABBITMQ_DIST_PORT=" + strconv.Itoa(distributionPort),
		"RABBITMQ_CONF_ENV_FILE=" + r.file("absent.conf"),
		"RABBITMQ_ADVANCED_CONFIG_FILE=" + r.file("absent.config"),
		"RABBITMQ_CONFIG_FILE=" + r.file("rabbitmq.conf"),
		"RABBITMQ_ENABLED_PLUGINS_FILE=" + r.file("plugins"),
		"RABBITMQ_MNESIA_BASE=" + r.file("data"),
		"RABBITMQ_LOG_BASE=" + r.file("log"),
	}
	configuration := fmt.Sprintf(rabbitConfiguration, r.Addr(), r.TLSAddr, certificate.CertFile, certificate.KeyFile, r.file("definitions.json"))
	return errors.Join(
		os.WriteFile(r.file("rabbitmq.conf"), []byte(configuration), 0o600),
		os.WriteFile(r.file("definitions.json"), []byte(rabbitDefinitions), 0o600),
		os.WriteFile(r.file("plugins"), []byte("[rabbitmq_auth_mechanism_ssl]."), 0o600))
}

// URL returns the node's address, for the user "admin".
func (r *RabbitMQ) URL() string { return "amqp://admin:secret@" + r.Addr() + "/" }

// Close ends the node and removes its data. It is safe to repeat.
func (r *RabbitMQ) Close() {
	r.process.Close()
	r.epmd.Close()
}
