package trust

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
)

var errPlain = errors.New("the client does not use TLS")

const useTLS = `{"type":"about:blank","title":"Bad Request","status":400,"detail":"this port speaks only TLS; call it with https://, and give the mesh's CA with --ca or curl's --cacert"}` + "\n"

var plainAnswer = fmt.Sprintf("HTTP/1.1 400 Bad Request\r\nContent-Type: application/problem+json\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s", len(useTLS), useTLS)

// ForClients puts TLS on an API's listener, for the application protocol named. Clients show no
// certificate. A handshake happens at the server's first read or write, and so under its time limit.
func (c *Credentials) ForClients(l net.Listener, protocol string) net.Listener {
	if c == nil || l == nil {
		return l
	}
	return tls.NewListener(tlsOnly{l}, &tls.Config{
		MinVersion: tls.VersionTLS12, NextProtos: []string{protocol}, DynamicRecordSizingDisabled: true,
		// For TLS 1.2: forward secrecy and authenticated encryption only.
		CipherSuites: []uint16{
			tls.TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256, tls.TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384, tls.TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256,
			tls.TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256, tls.TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384, tls.TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256,
		},
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return &c.inForce.Load().own, nil },
	})
}

// tlsOnly answers a client that does not use TLS with an HTTP error that says how to.
type tlsOnly struct{ net.Listener }

func (l tlsOnly) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &sniffed{Conn: socket, check: func(isTLS bool) error {
		if isTLS {
			return nil
		}
		sendAndLinger(socket, plainAnswer)
		return errPlain
	}}, nil
}
