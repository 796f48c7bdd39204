package brokers

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"

	"replicator/internal/config"
)

// LoadTLS reads the files with which a region calls a broker or an endpoint. Nil names none.
func LoadTLS(files *config.ClientTLS) (*tls.Config, error) {
	secure := &tls.Config{MinVersion: tls.VersionTLS12}
	if files == nil {
		return secure, nil
	}
	if files.CA != "" {
		roots, err := os.ReadFile(files.CA)
		if err != nil {
			return nil, fmt.Errorf("read tls.ca: %w", err)
		}
		secure.RootCAs = x509.NewCertPool()
		if !secure.RootCAs.AppendCertsFromPEM(roots) {
			return nil, fmt.Errorf("tls.ca %s holds no certificate; it must be a PEM file", files.CA)
		}
	}
	if files.Cert != "" || files.Key != "" {
		pair, err := tls.LoadX509KeyPair(files.Cert, files.Key)
		if err != nil {
			return nil, fmt.Errorf("read tls.cert and tls.key, %s and %s: %w", files.Cert, files.Key, err)
		}
		secure.Certificates = []tls.Certificate{pair}
	}
	return secure, nil
}
