package trust

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"replicator/internal/base/alarm"
)

// Refusal is why two nodes will not talk until an operator has acted. "It" is the other end.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Refused makes it a refusal for transport.Refused too.
func (Refusal) Refused() bool { return true }

// refusalLife is how long the alarm outlasts a refusal, so that it spans the caller's next attempt.
const refusalLife = 10 * time.Second

// raise reports a caller by its host, since it has proved no name.
func (r Refusal) raise(board *alarm.Board, socket net.Conn) {
	if board != nil {
		host, _, _ := net.SplitHostPort(socket.RemoteAddr().String())
		board.RaiseFor(refusalLife, alarm.LinkRefused, "from "+host+" to "+socket.LocalAddr().String(),
			fmt.Sprintf("a connection from %s to %s is refused: %s", host, socket.LocalAddr(), r))
	}
}

const (
	errTheyLackTLS Refusal = "it does not use TLS, and this node does; give every node `tls`"
	errWeLackTLS   Refusal = "it uses TLS, and this node does not; give every node `tls`"
)

// ErrLapsed ends a connection whose other end's certificate has expired, or whose CA has been
// withdrawn. That end may well have a new one, so the next connection decides.
var ErrLapsed = errors.New("the certificate with which it connected is no longer accepted")

func wrongName(got, want string) Refusal {
	return Refusal(fmt.Sprintf("its certificate names the region %.64q, not %s; correct the address, or the certificate", got, want))
}

func outOfDate(err error) bool {
	invalid, ok := errors.AsType[x509.CertificateInvalidError](err)
	return ok && invalid.Reason == x509.Expired
}

// explain puts a failure to verify a certificate into an operator's words.
func explain(err error, leaf *x509.Certificate, bundle string) string {
	name := fmt.Sprintf("the certificate of %.64q", leaf.Subject.CommonName)
	invalid, isInvalid := errors.AsType[x509.CertificateInvalidError](err)
	switch {
	case outOfDate(err):
		if !invalid.Cert.Equal(leaf) {
			name = "the CA of " + name
		}
		if time.Now().Before(invalid.Cert.NotBefore) {
			return fmt.Sprintf("%s is not valid until %s; check the clocks", name, formatTime(invalid.Cert.NotBefore))
		}
		return fmt.Sprintf("%s expired at %s; replace it", name, formatTime(invalid.Cert.NotAfter))
	case isInvalid && invalid.Reason == x509.IncompatibleUsage:
		return name + " must allow both server and client authentication; issue it again"
	case errors.As(err, new(x509.UnknownAuthorityError)):
		return fmt.Sprintf("%s is from a foreign CA, %.80q, which is not in %s; add that CA, or replace the certificate", name, leaf.Issuer.CommonName, bundle)
	}
	return fmt.Sprintf("%s is not valid: %.200q", name, err.Error())
}

// alerts explains the TLS alerts by which the other end rejects this one. crypto/tls exports only their text.
var alerts = map[string]Refusal{
	"tls: expired certificate":            "it finds this node's certificate expired, or not yet valid; replace it, or check the clocks",
	"tls: unknown certificate authority":  "it finds this node's certificate to be from a foreign CA; add that CA to its `tls.ca`, or replace the certificate",
	"tls: bad certificate":                "it does not accept this node's certificate; its status says why",
	"tls: protocol version not supported": "it does not speak TLS 1.3",
}

// asRefusal makes a Refusal of a handshake's failure, unless the network caused it.
func (c *Credentials) asRefusal(err error) error {
	if failed, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return Refusal(explain(failed.Err, failed.UnverifiedCertificates[0], c.files.CA))
	}
	if remote, ok := errors.AsType[*net.OpError](err); ok && remote.Op == "remote error" && alerts[remote.Err.Error()] != "" {
		return alerts[remote.Err.Error()]
	}
	switch {
	case errors.As(err, new(Refusal)):
		return err
	case errors.As(err, new(tls.RecordHeaderError)):
		return errTheyLackTLS
	case strings.Contains(err.Error(), "didn't provide a certificate"):
		return Refusal("it showed no certificate; only nodes may call this address")
	}
	return fmt.Errorf("TLS handshake: %w", err)
}
