package cluster

import (
	"net"
	"sync"

	"github.com/hashicorp/raft"
)

// subListener is a listener for the connections with one greeting.
type subListener struct {
	greeting string
	address  raft.ServerAddress
	conns    chan net.Conn
	closed   chan struct{}
	once     sync.Once
}

func newSubListener(greeting string, address raft.ServerAddress) *subListener {
	return &subListener{greeting: greeting, address: address, conns: make(chan net.Conn), closed: make(chan struct{})}
}

func (in *subListener) Accept() (net.Conn, error) {
	select {
	case conn := <-in.conns:
		return conn, nil
	case <-in.closed:
		return nil, net.ErrClosed
	}
}

func (in *subListener) Close() error {
	in.once.Do(func() { close(in.closed) })
	return nil
}

func (in *subListener) Addr() net.Addr  { return in }
func (in *subListener) Network() string { return "cluster" }
func (in *subListener) String() string  { return string(in.address) }
