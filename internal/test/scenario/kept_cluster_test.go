package scenario

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"replicator/client"
	"replicator/internal/base/ports"
	"replicator/internal/config"
	"replicator/internal/node"
)

var keptNodes = []string{"x", "y", "z"}

// keptClusterEvents is enough for Raft to take a snapshot and drop the start of its log.
const keptClusterEvents = 40

func clusterOptions(t *testing.T, dir string, clock *pushClock) map[string]node.Options {
	all, addresses := map[string]node.Options{}, map[string]string{}
	for _, name := range keptNodes {
		address, err := ports.FixedAddress()
		must(t, err)
		addresses[name] = address
		o := node.Options{Config: config.Region{
			Name: "east", DataDir: filepath.Join(dir, name), Listen: config.Listen{HTTP: "127.0.0.1:0"}, Cluster: config.Cluster{Node: name, Nodes: addresses},
		}}
		o.Seams.Clock, o.Seams.SegmentSize = clock, 4<<10
		all[name] = o
	}
	return all
}

// withCluster runs a region of three nodes for the length of use, which calls them by name.
func withCluster(t *testing.T, dir string, clock *pushClock, use func(users)) {
	nodes := map[string]*node.Node{}
	defer func() {
		for name, n := range nodes {
			if err := n.Stop(); err != nil {
				t.Errorf("stop %s: %v", name, err)
			}
		}
	}()
	for name, o := range clusterOptions(t, dir, clock) {
		n, err := node.Start(o)
		must(t, err)
		nodes[name] = n
	}
	use(newUsers(t, keptNodes, func(name string) string { return strings.TrimPrefix(nodes[name].URL(), "http://") }))
}

// publishOnceLed outlasts an election.
func (u users) publishOnceLed(id string) {
	u.eventually(func() error {
		_, err := u.clients[keptNodes[0]].Publish(u.t.Context(), "s", events(id))
		return err
	})
}

func (u users) allNodesHold(count int) {
	for _, name := range keptNodes {
		u.eventually(func() error {
			page, err := u.clients[name].Read(u.t.Context(), "s", client.Query{Settled: true})
			return errors.Join(err, unless(len(page.Events) == count, "%s has %d events, want %d", name, len(page.Events), count))
		})
	}
}

func keepCluster(t *testing.T, dir string) {
	withCluster(t, dir, newPushClock(), func(u users) {
		u.eventually(func() error {
			s, err := u.clients[keptNodes[0]].Status(t.Context())
			return errors.Join(err, unless(s.Leader != "" && len(s.Alarms) == 0, "the cluster is not whole: %+v", s))
		})
		for i := range keptClusterEvents {
			u.publishOnceLed(fmt.Sprint(i))
		}
		u.allNodesHold(keptClusterEvents)
		for _, name := range keptNodes[1:] { // the founder keeps its log for a while after the copies
			u.eventually(func() error {
				state, err := os.ReadFile(filepath.Join(dir, name, "raft", "state"))
				return errors.Join(err, unless(bytes.Contains(state, []byte(`"snapshot"`)), "%s has no snapshot", name))
			})
		}
	})
}

func TestAKeptClusterElectsALeaderAndGoesOn(t *testing.T) {
	t.Parallel()
	for _, path := range keptArchives(t) {
		clock := newPushClock()
		clock.push(time.Hour)
		withCluster(t, filepath.Join(unpack(t, path), "cluster"), clock, func(u users) {
			u.publishOnceLed("0") // a duplicate
			u.publishOnceLed("new")
			u.allNodesHold(keptClusterEvents + 1)
			wantIDs(t, "the last events", u.ids(keptNodes[1], "s", client.Query{})[keptClusterEvents-1:], fmt.Sprint(keptClusterEvents-1), "new")
		})
	}
}
