package cluster

import (
	"errors"
	"fmt"
	"runtime"

	"github.com/hashicorp/raft"

	"replicator/internal/cluster/raftlog"
)

// halt stops the node for a failure of its disk, and ends the calling goroutine of
// Raft's, which would panic if it were given the error.
func (n *Node) halt(err error) error {
	if err != nil && !errors.Is(err, raft.ErrLogNotFound) {
		n.end(err)
		if n.raft.Load() != nil {
			runtime.Goexit()
		}
	}
	return err
}

// guardedLog and guardedState pass the errors of the Raft files to halt.
type guardedLog struct {
	*raftlog.Log
	node *Node
}

func (g guardedLog) GetLog(index uint64, into *raft.Log) error {
	return g.node.halt(g.Log.GetLog(index, into))
}

func (g guardedLog) StoreLogs(entries []*raft.Log) error {
	return g.fail(g.Log.StoreLogs(entries))
}

func (g guardedLog) DeleteRange(from, to uint64) error { return g.fail(g.Log.DeleteRange(from, to)) }

// fail is for writes: after one has failed, what the file holds is unknown.
func (g guardedLog) fail(err error) error {
	if err != nil {
		err = fmt.Errorf("write the Raft log: %w", err)
	}
	return g.node.halt(err)
}

type guardedState struct {
	*raftlog.State
	node *Node
}

func (g guardedState) Set(key, value []byte) error { return g.node.halt(g.State.Set(key, value)) }

func (g guardedState) SetUint64(key []byte, value uint64) error {
	return g.node.halt(g.State.SetUint64(key, value))
}
