package config

import (
	"maps"
	"slices"
	"strings"

	"replicator/internal/base/yamlfile"
	"replicator/internal/event"
)

// Cluster makes several nodes one region. The zero value is a region of one node.
type Cluster struct {
	// Node is this one's name, and Nodes gives the address at which each is reached by the others.
	Node  string
	Nodes map[string]string
}

// readCluster must be called after readAddresses, since a node may not reuse one of those.
func (r *Region) readCluster(cluster *yamlfile.Node) error {
	var node, nodes *yamlfile.Node
	err := cluster.Decode(yamlfile.Fields{
		"node":  func(n *yamlfile.Node) (err error) { node = n; r.Cluster.Node, err = n.Text(); return err },
		"nodes": func(n *yamlfile.Node) error { nodes = n; return nil },
	}, "node", "nodes")
	if err != nil {
		return err
	}
	entries, err := nodes.Entries()
	if err != nil {
		return err
	}
	if len(entries) != 3 && len(entries) != 5 {
		return nodes.Errorf("a cluster has 3 or 5 nodes, not %d; for a region of one node, leave `cluster` out", len(entries))
	}
	taken := owners{r.Listen.HTTP: "listen.http", r.Listen.GRPC: "listen.grpc", r.Listen.Link: "listen.link"}
	r.Cluster.Nodes = map[string]string{}
	for _, entry := range entries {
		if !event.IsName(entry.Key) {
			return entry.Value.Errorf("%.80q is not a node's name; use up to 63 lower-case letters, digits, '.', '_' and '-', starting with a letter or digit", entry.Key)
		}
		address, err := entry.Value.Text()
		if err != nil {
			return err
		}
		if err := CheckDialable(address); err != nil {
			return entry.Value.Errorf("%w", err)
		}
		if err := taken.claim(address, "cluster.nodes."+entry.Key); err != nil {
			return entry.Value.Errorf("%w", err)
		}
		if err := r.checkExposure(address); err != nil {
			return entry.Value.Errorf("%w", err)
		}
		r.Cluster.Nodes[entry.Key] = address
	}
	if _, listed := r.Cluster.Nodes[r.Cluster.Node]; !listed {
		return node.Errorf("%.80q is not one of `nodes`; use one of %s", r.Cluster.Node, strings.Join(slices.Sorted(maps.Keys(r.Cluster.Nodes)), ", "))
	}
	return nil
}
