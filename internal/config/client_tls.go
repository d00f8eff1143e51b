package config

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
)

// ClientTLS is how Belfry secures a connection to a broker. `tls: true` sets Enabled.
type ClientTLS struct {
	// Enabled is implied by each of the other settings.
	Enabled bool `yaml:"enabled"`
	// CAFile has authorities to trust beside the system's.
	CAFile string `yaml:"ca_file"`
	// CertFile and KeyFile are Belfry's own certificate, for a broker that asks for one.
	CertFile   string `yaml:"cert_file"`
	KeyFile    string `yaml:"key_file"`
	ServerName string `yaml:"server_name"`
}

// Config returns nil if nothing is set. Belfry's certificate is read for each
// handshake, so that a renewed one needs no restart.
func (c ClientTLS) Config() (*tls.Config, error) {
	if c == (ClientTLS{}) {
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: c.ServerName}
	if c.CAFile != "" {
		authorities, err := os.ReadFile(c.CAFile)
		if err != nil {
			return nil, fmt.Errorf("read ca_file: %w", err)
		}
		if config.RootCAs, err = x509.SystemCertPool(); err != nil {
			return nil, fmt.Errorf("read the system's authorities: %w", err)
		}
		if !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, errors.New("ca_file holds no PEM certificate")
		}
	}
	if c.CertFile == "" && c.KeyFile == "" {
		return config, nil
	}
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		pair, err := tls.LoadX509KeyPair(c.CertFile, c.KeyFile)
		return &pair, err
	}
	if _, err := config.GetClientCertificate(nil); err != nil {
		return nil, fmt.Errorf("load cert_file and key_file: %w", err)
	}
	return config, nil
}

func (l *loader) checkClientTLS(key string, settings ClientTLS, used bool) {
	if (settings.CertFile == "") != (settings.KeyFile == "") {
		l.fail(key, "needs both cert_file and key_file, or neither")
	} else if _, err := settings.Config(); err != nil && used {
		l.fail(key, "cannot be used: %v", err)
	}
}
