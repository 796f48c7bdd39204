// Package localmesh runs real regions in one process, on free loopback ports,
// with links that can be partitioned.
package localmesh

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"replicator/internal/config"
	"replicator/internal/node"
)

// Options configures a mesh.
type Options struct {
	// Dir gets a data directory for each region.
	Dir     string
	Regions []string
	Log     *slog.Logger
	// Tune may change a node's options before each start.
	Tune func(*node.Options)
}

// Mesh is a running mesh. It is safe for concurrent use.
type Mesh struct {
	opts    Options
	network network

	mu    sync.Mutex
	nodes map[string]*node.Node
	// joiners start with `join: true`.
	joiners map[string]bool
}

// Start starts every region.
func Start(opts Options) (*Mesh, error) {
	m := &Mesh{opts: opts, nodes: map[string]*node.Node{}, joiners: map[string]bool{}, network: newNetwork()}
	for _, name := range opts.Regions {
		if err := m.Restart(name); err != nil {
			return nil, errors.Join(err, m.Close())
		}
	}
	return m, nil
}

// Node returns a region's latest node.
func (m *Mesh) Node(name string) *node.Node {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.nodes[name]
}

// URL returns the root of a region's HTTP API. A restart keeps it.
func (m *Mesh) URL(name string) string { return m.Node(name).URL() }

// GRPC returns the address of a region's gRPC API, until its next restart.
func (m *Mesh) GRPC(name string) string {
	_, address, _ := m.Node(name).Addresses()
	return address
}

// DataDir returns a region's data directory.
func (m *Mesh) DataDir(name string) string { return filepath.Join(m.opts.Dir, name) }

// Stop stops a region, and returns the failure that had stopped it, if any.
func (m *Mesh) Stop(name string) error {
	m.network.register(name, "")
	if n := m.Node(name); n != nil {
		return n.Stop()
	}
	return nil
}

// Restart starts a region on its data directory, and stops it first if it runs.
func (m *Mesh) Restart(name string) error {
	const anyPort = "127.0.0.1:0"
	opts := node.Options{Config: config.Region{Name: name, DataDir: m.DataDir(name), Peers: map[string][]string{}}}
	listen := &opts.Config.Listen
	listen.HTTP, listen.GRPC, listen.Link = anyPort, anyPort, anyPort
	if old := m.Node(name); old != nil {
		_ = m.Stop(name) // how the last node ended is for Stop's caller
		listen.HTTP, _, _ = old.Addresses()
	}
	for _, peer := range m.opts.Regions {
		if peer != name {
			opts.Config.Peers[peer] = []string{peer}
		}
	}
	m.mu.Lock()
	opts.Config.Join = m.joiners[name]
	m.mu.Unlock()
	opts.Seams.Dial = m.network.dialer(name)
	if m.opts.Log != nil {
		opts.Log = m.opts.Log.With("region", name)
	}
	if m.opts.Tune != nil {
		m.opts.Tune(&opts)
	}
	n, err := node.Start(opts)
	if err != nil {
		return fmt.Errorf("start %s: %w", name, err)
	}
	_, _, link := n.Addresses()
	m.network.register(name, link)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.nodes[name] = n
	return nil
}

// Admit is Restart with `join: true`, which the region then keeps. Its peers are the founders.
func (m *Mesh) Admit(name string) error {
	m.mu.Lock()
	m.joiners[name] = true
	m.mu.Unlock()
	return m.Restart(name)
}

// Address returns where the other regions reach one, as `region add` wants it.
func (m *Mesh) Address(name string) string { return name + anyPeerPort }

// names returns every region that has been started.
func (m *Mesh) names() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Sorted(maps.Keys(m.nodes))
}

// Close stops every region.
func (m *Mesh) Close() error {
	names := m.names()
	errs := make([]error, len(names))
	var stopping sync.WaitGroup
	for i, name := range names {
		stopping.Go(func() { errs[i] = m.Stop(name) })
	}
	stopping.Wait()
	return errors.Join(errs...)
}

// Partition breaks the links between two regions.
func (m *Mesh) Partition(a, b string) { m.network.set(partitioned, route{a, b}, route{b, a}) }

// PartitionOneWay keeps one region from pulling from another.
func (m *Mesh) PartitionOneWay(puller, from string) { m.network.set(partitioned, route{puller, from}) }

// Silence makes the links between two regions lose all bytes, and stay connected.
func (m *Mesh) Silence(a, b string) { m.network.set(silent, route{a, b}, route{b, a}) }

// Isolate partitions a region from all others.
func (m *Mesh) Isolate(name string) {
	for _, peer := range slices.Concat(m.opts.Regions, m.names()) {
		m.Partition(name, peer)
	}
}

// Mend restores the links between two regions.
func (m *Mesh) Mend(a, b string) { m.network.set(sound, route{a, b}, route{b, a}) }

// Heal restores every link.
func (m *Mesh) Heal() { m.network.heal() }
