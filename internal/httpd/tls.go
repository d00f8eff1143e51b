package httpd

import (
	"crypto/tls"
	"fmt"
	"log/slog"
	"sync"
	"time"
)

const certificateLifetime = time.Minute

// LoadTLS returns a configuration that reads the files again every minute, so
// that renewing a certificate needs no restart.
func LoadTLS(certFile, keyFile string, log *slog.Logger) (*tls.Config, error) {
	first, err := tls.LoadX509KeyPair(certFile, keyFile)
	if err != nil {
		return nil, fmt.Errorf("load the certificate: %w", err)
	}
	var mu sync.Mutex
	current, loadedAt := &first, time.Now()
	certificate := func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(loadedAt) < certificateLifetime {
			return current, nil
		}
		loadedAt = time.Now()
		if renewed, err := tls.LoadX509KeyPair(certFile, keyFile); err != nil {
			log.Warn("keeping the previous TLS certificate", "error", err)
		} else {
			current = &renewed
		}
		return current, nil
	}
	return &tls.Config{MinVersion: tls.VersionTLS12, NextProtos: []string{"http/1.1"}, GetCertificate: certificate}, nil
}
