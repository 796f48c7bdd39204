package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// everyNode lists the processes of all regions.
func (m mesh) everyNode() (all mesh) {
	for _, r := range m {
		all = append(append(all, r), r.followers...)
	}
	return all
}

// clusterKey is the part of a node's file that names the other nodes of its region.
func (r *region) clusterKey(all mesh) (text string) {
	for _, n := range all {
		if n.name == r.name && r.node != "" {
			text += fmt.Sprintf("    %s: %q\n", n.node, n.cluster)
		}
	}
	if text == "" {
		return ""
	}
	return "cluster:\n  node: " + r.node + "\n  nodes:\n" + text
}

// leaders returns the node of each region that takes its load, with the others as its followers.
func (m mesh) leaders(ctx context.Context) (leaders mesh, _ error) {
	for _, r := range m {
		status, err := r.client.Status(ctx)
		if err != nil {
			return m, err
		}
		if status.Leader == r.node {
			leaders = append(leaders, r)
		}
	}
	for _, r := range leaders {
		r.followers = slices.DeleteFunc(slices.Clone(m), func(n *region) bool { return n == r || n.name != r.name })
	}
	if len(leaders.everyNode()) != len(m) {
		for _, r := range leaders {
			r.followers = nil
		}
		return m, errors.New("a region changed its leader before the run began")
	}
	return leaders, nil
}
