package trust

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"maps"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"replicator/internal/base/alarm"
)

// Conn is a connection between two nodes, with or without TLS.
type Conn struct {
	net.Conn
	socket net.Conn
	board  *alarm.Board
	// owner is nil without TLS. own is the certificate that this end showed, and chain the other's.
	owner  *Credentials
	own    *x509.Certificate
	chain  []*x509.Certificate
	use    x509.ExtKeyUsage
	lapsed atomic.Bool

	// These are guarded by owner.reviewing.
	checked    *set
	checkAgain time.Time
}

func (c *Credentials) establish(s *set, secured *tls.Conn, reads net.Conn, use x509.ExtKeyUsage) *Conn {
	conn := &Conn{Conn: reads, socket: secured.NetConn(), owner: c, own: s.chain[0], chain: secured.ConnectionState().PeerCertificates, use: use}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.conns[conn] = struct{}{}
	return conn
}

func (c *Credentials) established() []*Conn {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Keys(c.conns))
}

// Expect returns a Refusal if a caller has proved to be of another region. Without TLS nothing is proved.
func (c *Conn) Expect(region string) error {
	if c.owner == nil || c.chain[0].Subject.CommonName == region {
		return nil
	}
	refusal := Refusal(fmt.Sprintf("the caller's certificate names the region %.64q, not %.64q", c.chain[0].Subject.CommonName, region))
	refusal.raise(c.board, c.socket)
	return refusal
}

// Outdated reports whether this node has had a new certificate since the handshake. The other end
// will hang up once the old one lapses, so it is better to reconnect at a time that suits.
func (c *Conn) Outdated() bool { return c.owner != nil && !c.own.Equal(c.owner.Certificate()) }

func (c *Conn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	return n, c.cause(err)
}

func (c *Conn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	return n, c.cause(err)
}

func (c *Conn) cause(err error) error {
	if err != nil && c.lapsed.Load() {
		return ErrLapsed
	}
	return err
}

// CloseWrite lets net/http get an early answer through to a client that is still sending.
func (c *Conn) CloseWrite() error { return closeWrite(c.Conn) }

// Close sends no closing alert, which could block on a silent peer. All that nodes say is framed.
func (c *Conn) Close() error {
	if c.owner != nil {
		c.owner.mu.Lock()
		delete(c.owner.conns, c)
		c.owner.mu.Unlock()
	}
	return c.socket.Close()
}
