package cluster

import (
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"replicator/internal/base/alarm"
	"replicator/internal/config"
	"replicator/internal/mesh/trust"
)

const (
	greetWithin = 2 * time.Second
	// maxGreeting bounds the connections that have yet to say what they are for.
	maxGreeting = 256
)

// welcome is a server's first word over TLS, by which a caller knows that its certificate was accepted.
const welcome = "ok"

// mux shares the cluster address between Raft and HTTP. A caller begins with a greeting that
// names the protocol, the region and, for Raft, the server. The connection is closed if the
// greeting does not match or, with TLS, if the caller's certificate is not this region's.
type mux struct {
	cfg        config.Region
	trust      *trust.Credentials
	alarms     *alarm.Board
	listener   net.Listener
	raft, http *subListener
}

func newMux(opts Options, self raft.ServerID) (*mux, error) {
	cfg := opts.Config
	l, err := net.Listen("tcp", cfg.Cluster.Nodes[cfg.Cluster.Node])
	if err != nil {
		return nil, fmt.Errorf("cluster.nodes.%s: %w; choose another address", cfg.Cluster.Node, err)
	}
	m := &mux{cfg: cfg, trust: opts.Trust, alarms: opts.Alarms, listener: l}
	m.raft, m.http = newSubListener(m.raftGreeting(self), m.addressOf(self)), newSubListener(m.httpGreeting(), "")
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
			conn, err := m.trust.Accept(ctx, conn, m.alarms)
			if err != nil {
				return
			}
			if routed := m.route(ctx, conn); !routed {
				conn.Close()
			}
		})
	}
}

// route reads the greeting, and reports whether a listener has taken the connection.
func (m *mux) route(ctx context.Context, conn *trust.Conn) bool {
	if conn.Expect(m.cfg.Name) != nil {
		return false
	}
	if m.trust != nil {
		if _, err := io.WriteString(conn, welcome); err != nil {
			return false
		}
	}
	ctx, cancel := context.WithTimeout(ctx, greetWithin)
	defer cancel()
	keep := context.AfterFunc(ctx, func() { conn.Close() })
	greeting, err := readPrefixed(conn)
	open := keep()
	if !open || err != nil {
		return false
	}
	for _, in := range []*subListener{m.raft, m.http} {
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
	ctx, cancel := context.WithTimeout(ctx, greetWithin)
	defer cancel()
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	conn, err := m.trust.Dial(ctx, socket, m.cfg.Name)
	if err != nil {
		return nil, err
	}
	if m.trust != nil {
		_, err = io.CopyN(io.Discard, conn, int64(len(welcome))) // Dial has waited for it
	}
	if err == nil {
		err = writePrefixed(conn, []byte(greeting))
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// writePrefixed writes up to 255 bytes, after one that gives their number.
func writePrefixed(w io.Writer, data []byte) error {
	_, err := w.Write(append([]byte{byte(len(data))}, data...))
	return err
}

func readPrefixed(r io.Reader) ([]byte, error) {
	var size [1]byte
	if _, err := io.ReadFull(r, size[:]); err != nil {
		return nil, err
	}
	data := make([]byte, size[0])
	_, err := io.ReadFull(r, data)
	return data, err
}
