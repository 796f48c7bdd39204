package trust

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"time"

	"replicator/internal/base/alarm"
)

// handshakeWithin bounds a connection that says nothing.
const handshakeWithin = 5 * time.Second

// What a node without TLS sends to a caller with it, and the reverse. The second is TLS's alert "unexpected message".
const (
	noTLSHere   = "no TLS here\n"
	onlyTLSHere = "\x15\x03\x03\x00\x02\x02\x0a"
)

func betweenNodes() *tls.Config {
	// Without resumption, every connection is checked against the files in force.
	return &tls.Config{MinVersion: tls.VersionTLS13, SessionTicketsDisabled: true, DynamicRecordSizingDisabled: true, NextProtos: []string{"h2"}}
}

// Dial shakes hands with a node that must be of the given region, and closes the socket if that fails.
// In TLS 1.3 a client finishes before the server has checked its certificate, so Dial waits for the server's first two bytes.
// Without TLS it waits for nothing, and a server that wants TLS shows as a Refusal from Read.
func (c *Credentials) Dial(ctx context.Context, socket net.Conn, region string) (*Conn, error) {
	if c == nil {
		return &Conn{socket: socket, Conn: &sniffed{Conn: socket, check: func(isTLS bool) error {
			if isTLS {
				return errWeLackTLS
			}
			return nil
		}}}, nil
	}
	s := c.inForce.Load()
	config := betweenNodes()
	// Shown even if the server lists other CAs, so that it can say what is wrong.
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &s.own, nil }
	config.InsecureSkipVerify = true // it is verified below, by region and not by host
	config.VerifyConnection = func(state tls.ConnectionState) error {
		chain := state.PeerCertificates
		if err := s.verify(chain, x509.ExtKeyUsageServerAuth, time.Now()); err != nil {
			return &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: err}
		}
		if name := chain[0].Subject.CommonName; name != region {
			return wrongName(name, region)
		}
		return nil
	}
	secured := tls.Client(socket, config)
	first := &sniffed{Conn: secured, check: func(bool) error { return nil }}
	if err := within(ctx, socket, first.sniff); err != nil {
		return nil, c.asRefusal(err)
	}
	return c.establish(s, secured, first, x509.ExtKeyUsageServerAuth), nil
}

// Accept shakes hands with a caller, and closes the socket if that fails. A Refusal is raised on
// the board, if there is one. The server must Expect a region of the caller, and be the first to speak.
func (c *Credentials) Accept(ctx context.Context, socket net.Conn, board *alarm.Board) (conn *Conn, err error) {
	first := &sniffed{Conn: socket, check: func(isTLS bool) error {
		switch {
		case c == nil && isTLS:
			return errWeLackTLS
		case c != nil && !isTLS:
			return errTheyLackTLS
		}
		return nil
	}}
	err = within(ctx, socket, func() error {
		err := first.sniff()
		if err == nil {
			conn, err = c.accept(first)
		}
		if refusal, ok := errors.AsType[Refusal](err); ok {
			refusal.raise(board, socket)
			sendAndLinger(socket, map[Refusal]string{errWeLackTLS: noTLSHere, errTheyLackTLS: onlyTLSHere}[refusal])
		}
		return err
	})
	if err == nil {
		conn.board = board
		return conn, nil
	}
	if conn != nil {
		conn.Close()
	}
	return nil, err
}

func (c *Credentials) accept(socket net.Conn) (*Conn, error) {
	if c == nil {
		return &Conn{Conn: socket, socket: socket}, nil
	}
	s := c.inForce.Load()
	config := betweenNodes()
	config.Certificates, config.ClientCAs, config.ClientAuth = []tls.Certificate{s.own}, s.roots, tls.RequireAndVerifyClientCert
	secured := tls.Server(socket, config)
	if err := secured.Handshake(); err != nil {
		return nil, c.asRefusal(err)
	}
	return c.establish(s, secured, secured, x509.ExtKeyUsageClientAuth), nil
}

// within closes the socket unless shake succeeds in time. It leaves deadlines to the socket's owner.
func within(ctx context.Context, socket net.Conn, shake func() error) error {
	ctx, cancel := context.WithTimeout(ctx, handshakeWithin)
	defer cancel()
	stop := context.AfterFunc(ctx, func() { socket.Close() })
	err := shake()
	inTime := stop()
	if !inTime {
		return fmt.Errorf("it did not answer: %w", context.Cause(ctx))
	}
	if err != nil {
		socket.Close()
	}
	return err
}
