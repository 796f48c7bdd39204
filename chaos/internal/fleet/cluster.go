package fleet

import (
	"slices"

	"replicator/internal/base/ports"
)

// NodesOf returns the nodes of a region.
func (f *Fleet) NodesOf(region string) []*Node {
	return slices.DeleteFunc(slices.Clone(f.Nodes), func(n *Node) bool { return n.Region != region })
}

// formClusters gives the nodes that share a region their cluster addresses. Those
// are in every file before a node starts, so they are fixed, and have no proxy.
func (f *Fleet) formClusters() error {
	for _, n := range f.Nodes {
		siblings := f.NodesOf(n.Region)
		if len(siblings) == 1 {
			continue
		}
		address, err := ports.FixedAddress()
		if err != nil {
			return err
		}
		for _, sibling := range siblings {
			if sibling.cluster == nil {
				sibling.cluster = map[string]string{}
			}
			sibling.cluster[n.Name] = address
		}
	}
	return nil
}
