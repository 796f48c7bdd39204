// Package fleet runs a mesh of real serve processes on loopback, joined by a
// faultnet. Nodes choose their own ports and reach each other through proxies
// that stay open throughout, so no port is ever given up and wanted back. No
// process or file outlives the fleet's owner, however that ends.
package fleet

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"replicator/chaos"
)

// The three cities.
const (
	SaoPaulo  = "sao-paulo"
	Virginia  = "virginia"
	Frankfurt = "frankfurt"
)

var roundTrips = map[[2]string]time.Duration{
	{SaoPaulo, Virginia}:  120 * time.Millisecond,
	{Virginia, Frankfurt}: 90 * time.Millisecond,
	{SaoPaulo, Frankfurt}: 200 * time.Millisecond,
}

// Distance returns the shape of a sound network between two regions.
func Distance(a, b string) chaos.Shape {
	oneWay := max(roundTrips[[2]string{a, b}], roundTrips[[2]string{b, a}]) / 2
	return chaos.Shape{Delay: oneWay, Jitter: oneWay / 20}
}

// Member describes one node. The only node of a region bears the region's name.
type Member struct {
	Name, Region string
	Settings     Settings
}

// Cities returns one node in each of the three cities.
func Cities() []Member {
	return []Member{{Name: SaoPaulo, Region: SaoPaulo}, {Name: Virginia, Region: Virginia}, {Name: Frankfurt, Region: Frankfurt}}
}

// Options configures a fleet.
type Options struct {
	// Executable is the replicator command.
	Executable string
	// Dir is where the temporary directory is made; "" means the system's place.
	Dir     string
	Seed    uint64
	Members []Member
}

// Fleet is a set of nodes and the network between them, whose hosts are the nodes' names.
type Fleet struct {
	Nodes []*Node
	Net   *chaos.Network

	executable string
	janitor    *janitor
}

// Start returns once every node listens. The caller closes the fleet.
func Start(ctx context.Context, o Options) (*Fleet, error) {
	j, err := startJanitor(o.Executable, o.Dir)
	if err != nil {
		return nil, fmt.Errorf("make a directory for the drill: %w; name another with --dir", err)
	}
	f := &Fleet{Net: chaos.New(o.Seed), executable: o.Executable, janitor: j}
	if err := f.populate(ctx, o.Members); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

func (f *Fleet) populate(ctx context.Context, members []Member) error {
	for _, m := range members {
		n, err := newNode(f, m, filepath.Join(f.janitor.dir, m.Name))
		if err != nil {
			return err
		}
		f.Nodes = append(f.Nodes, n)
	}
	if err := f.formClusters(); err != nil {
		return err
	}
	for _, n := range f.Nodes {
		for _, peer := range f.Peers(n) {
			address, err := f.Net.Route(n.Name, peer.Name, func() string { return peer.addresses().Link })
			if err != nil {
				return err
			}
			n.peers[peer.Region] = append(n.peers[peer.Region], address)
			f.Net.SetShape(n.Name, peer.Name, Distance(n.Region, peer.Region))
		}
	}
	for _, n := range f.Nodes {
		if err := n.Start(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Node returns the node of that name, which must exist.
func (f *Fleet) Node(name string) *Node {
	return f.Nodes[slices.IndexFunc(f.Nodes, func(n *Node) bool { return n.Name == name })]
}

// Peers returns the nodes of all regions but n's.
func (f *Fleet) Peers(n *Node) []*Node {
	return slices.DeleteFunc(slices.Clone(f.Nodes), func(p *Node) bool { return p.Region == n.Region })
}

// Between applies a change of the network, such as Net.Cut, between n and each of its peers.
func (f *Fleet) Between(n *Node, change func(a, b string)) {
	for _, peer := range f.Peers(n) {
		change(n.Name, peer.Name)
	}
}

// Close kills every node, and returns once their files are gone.
func (f *Fleet) Close() error {
	for _, n := range f.Nodes {
		n.Kill()
	}
	f.Net.Close()
	return f.janitor.close()
}
