// Package fleet runs a mesh of real serve processes on loopback, connected by
// a Network. Nodes choose their own ports and reach each other through proxies
// that stay open throughout, so a restart never needs its old port again. No
// process or file outlives the fleet's owner, however that ends.
package fleet

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
)

// Spec describes one node. The only node of a region bears the region's name.
type Spec struct {
	Name, Region string
	Settings     Settings
}

// Cities returns one node in each of the three cities.
func Cities() []Spec {
	return []Spec{{Name: SaoPaulo, Region: SaoPaulo}, {Name: Virginia, Region: Virginia}, {Name: Frankfurt, Region: Frankfurt}}
}

// Options configures a fleet.
type Options struct {
	// Executable is the replicator command.
	Executable string
	// Dir is where the temporary directory is made; "" means the system's place.
	Dir string
	// Net becomes the fleet's, which closes it even if Start fails.
	Net   Network
	Nodes []Spec
}

// Fleet is a set of nodes and the network between them, whose hosts are the nodes' names.
type Fleet struct {
	Nodes []*Node
	Net   Network

	executable string
	janitor    *janitor
}

// Start returns once every node listens. The caller closes the fleet.
func Start(ctx context.Context, o Options) (*Fleet, error) {
	j, err := startJanitor(ctx, o.Executable, o.Dir)
	if err != nil {
		o.Net.Close()
		return nil, err
	}
	f := &Fleet{Net: o.Net, executable: o.Executable, janitor: j}
	if err := f.populate(ctx, o.Nodes); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

func (f *Fleet) populate(ctx context.Context, specs []Spec) error {
	for _, spec := range specs {
		n, err := newNode(f, spec, filepath.Join(f.janitor.dir, spec.Name))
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

// Between calls visit with the names of n and of each of its peers.
func (f *Fleet) Between(n *Node, visit func(a, b string)) {
	for _, peer := range f.Peers(n) {
		visit(n.Name, peer.Name)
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
