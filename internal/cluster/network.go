package cluster

import (
	"context"
	"net"
	"slices"
	"time"

	"github.com/hashicorp/raft"
)

// streamLayer gives Raft its connections, through the mux.
type streamLayer struct {
	*subListener
	node *Node
}

func (s streamLayer) Dial(server raft.ServerAddress, _ time.Duration) (net.Conn, error) {
	m := s.node.mux
	id, address := m.resolve(server)
	conn, err := m.call(s.node.life, address, m.raftGreeting(id))
	if err != nil {
		return nil, err
	}
	return &nodeConn{conn, context.AfterFunc(s.node.life, func() { conn.Close() })}, nil
}

// nodeConn ends with the node, so that stopping waits for no silent peer.
type nodeConn struct {
	net.Conn
	forget func() bool
}

func (c *nodeConn) Close() error {
	c.forget()
	return c.Conn.Close()
}

// retryingTransport keeps calling a node that is away. Raft's own backoff grows to 10 s,
// for which a node that has returned would get no entries.
type retryingTransport struct {
	*raft.NetworkTransport
	node *Node
}

func (p retryingTransport) AppendEntries(id raft.ServerID, to raft.ServerAddress, req *raft.AppendEntriesRequest, resp *raft.AppendEntriesResponse) error {
	isHeartbeat := req.PrevLogEntry == 0 && len(req.Entries) == 0
	for {
		err := p.NetworkTransport.AppendEntries(id, to, req, resp)
		if err == nil || isHeartbeat || !p.node.leads(req.Term) ||
			!slices.ContainsFunc(p.node.servers(), func(s raft.Server) bool { return s.ID == id }) {
			return err
		}
		pause(p.node.life, retryEvery)
	}
}
