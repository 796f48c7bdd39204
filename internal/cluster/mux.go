package cluster

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"replicator/internal/config"
)

const (
	greetWithin = 2 * time.Second
	// maxGreeting bounds the connections that have yet to say what they are for.
	maxGreeting = 256
	maxIdle     = 256
)

// listen and dial are the only ways in and out of the cluster address.
func listen(cfg config.Region) (net.Listener, error) {
	return net.Listen("tcp", cfg.Cluster.Nodes[cfg.Cluster.Node])
}

func dial(ctx context.Context, _ config.Region, address string) (net.Conn, error) {
	return (&net.Dialer{Timeout: greetWithin}).DialContext(ctx, "tcp", address)
}

// mux shares the cluster address between Raft and HTTP. A caller first says which it
// wants, of which region, and for Raft of which server. Any other is hung up on.
type mux struct {
	cfg        config.Region
	listener   net.Listener
	raft, http *inlet
}

func newMux(cfg config.Region, self raft.ServerID) (*mux, error) {
	l, err := listen(cfg)
	if err != nil {
		return nil, fmt.Errorf("cluster.nodes.%s: %w; choose another address", cfg.Cluster.Node, err)
	}
	m := &mux{cfg: cfg, listener: l}
	m.raft, m.http = newInlet(m.raftGreeting(self), m.addressOf(self)), newInlet(m.httpGreeting(), "")
	return m, nil
}

func (m *mux) raftGreeting(id raft.ServerID) string { return "raft " + m.cfg.Name + " " + string(id) }

func (m *mux) httpGreeting() string { return "http " + m.cfg.Name }

// A server's id is NAME/RANDOM, and its address for Raft is ID@HOST:PORT.
func nameOf(id raft.ServerID) string {
	name, _, _ := strings.Cut(string(id), "/")
	return name
}

func (m *mux) addressOf(id raft.ServerID) raft.ServerAddress {
	return raft.ServerAddress(string(id) + "@" + m.cfg.Cluster.Nodes[nameOf(id)])
}

// resolve prefers the file's address, so that a node can move.
func (m *mux) resolve(server raft.ServerAddress) (raft.ServerID, string) {
	id, address, _ := strings.Cut(string(server), "@")
	if inFile, known := m.cfg.Cluster.Nodes[nameOf(raft.ServerID(id))]; known {
		address = inFile
	}
	return raft.ServerID(id), address
}

func (m *mux) run(ctx context.Context) {
	defer context.AfterFunc(ctx, func() { m.listener.Close() })()
	defer m.listener.Close()
	var greeting sync.WaitGroup
	defer greeting.Wait()
	for slots := make(chan struct{}, maxGreeting); ctx.Err() == nil; {
		conn, err := m.listener.Accept()
		if err != nil {
			pause(ctx, tellCommitsEvery) // out of files, or closed
			continue
		}
		slots <- struct{}{}
		greeting.Go(func() {
			defer func() { <-slots }()
			if !m.admit(ctx, conn) {
				conn.Close()
			}
		})
	}
}

func (m *mux) admit(ctx context.Context, conn net.Conn) bool {
	ctx, cancel := context.WithTimeout(ctx, greetWithin)
	defer cancel()
	keep := context.AfterFunc(ctx, func() { conn.Close() })
	var size [1]byte
	_, err := io.ReadFull(conn, size[:])
	greeting := make([]byte, size[0])
	if err == nil {
		_, err = io.ReadFull(conn, greeting)
	}
	if !keep() || err != nil {
		return false
	}
	for _, in := range []*inlet{m.raft, m.http} {
		if in.greeting == string(greeting) {
			select {
			case in.conns <- conn:
				return true
			case <-ctx.Done():
			}
		}
	}
	return false
}

func (m *mux) call(ctx context.Context, address, greeting string) (net.Conn, error) {
	conn, err := dial(ctx, m.cfg, address)
	if err != nil {
		return nil, err
	}
	if _, err := conn.Write(append([]byte{byte(len(greeting))}, greeting...)); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

func (m *mux) newClient() *http.Transport {
	return &http.Transport{
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
			return m.call(ctx, address, m.httpGreeting())
		},
		MaxIdleConnsPerHost: maxIdle, IdleConnTimeout: time.Minute, DisableCompression: true,
	}
}

// inlet is a listener for the connections with one greeting.
type inlet struct {
	greeting string
	address  raft.ServerAddress
	conns    chan net.Conn
	closed   chan struct{}
	once     sync.Once
}

func newInlet(greeting string, address raft.ServerAddress) *inlet {
	return &inlet{greeting: greeting, address: address, conns: make(chan net.Conn), closed: make(chan struct{})}
}

func (in *inlet) Accept() (net.Conn, error) {
	select {
	case conn := <-in.conns:
		return conn, nil
	case <-in.closed:
		return nil, net.ErrClosed
	}
}

func (in *inlet) Close() error {
	in.once.Do(func() { close(in.closed) })
	return nil
}

func (in *inlet) Addr() net.Addr  { return in }
func (in *inlet) Network() string { return "cluster" }
func (in *inlet) String() string  { return string(in.address) }

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
