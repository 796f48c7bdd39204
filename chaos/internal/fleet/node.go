package fleet

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"replicator/client"
)

// Settings is what a drill may vary in a node. A zero leaves the product's default.
type Settings struct {
	// LinkLimit is in bytes a second, or Unlimited.
	LinkLimit int64
	MaxDisk   int64
	// ClockOffset is how far the node's wall clock is ahead.
	ClockOffset time.Duration
	Join        bool
}

// Unlimited turns a limit off.
const Unlimited = -1

// idleFor closes the idle connections that a burst leaves, which would look like a leak in the node. It is well
// under the 5 s after which a node closes a connection that was never used, so that no request races with that.
const idleFor = 2 * time.Second

// Node is one node, through all its restarts. One goroutine starts, stops and
// configures it; any may use its Client, Heap and Running.
type Node struct {
	// Spec's Settings take effect at the next Start or Reload.
	Spec
	// DataDir may be tampered with while the node does not run.
	DataDir string
	// Client reaches the current process, and tries each call once.
	Client *client.Client

	fleet   *Fleet
	peers   map[string][]string
	cluster map[string]string
	http    *http.Transport
	process atomic.Pointer[process]
}

func newNode(f *Fleet, spec Spec, dataDir string) (n *Node, err error) {
	n = &Node{Spec: spec, DataDir: dataDir, fleet: f, peers: map[string][]string{}, http: &http.Transport{MaxIdleConnsPerHost: 64, IdleConnTimeout: idleFor}}
	n.Client, err = client.New([]string{spec.Name}, client.WithTransport(n), client.WithRetryFor(0))
	return n, err
}

// RoundTrip sends a request to the API of the current process, whatever host it names.
func (n *Node) RoundTrip(req *http.Request) (*http.Response, error) {
	return n.send(req, n.addresses().HTTP)
}

func (n *Node) send(req *http.Request, address string) (*http.Response, error) {
	if address == "" {
		if req.Body != nil {
			req.Body.Close()
		}
		return nil, fmt.Errorf("%s is not running", n.Name)
	}
	req = req.Clone(req.Context())
	req.URL.Host, req.Host = address, address
	return n.http.RoundTrip(req)
}

// Reload writes the node's file again, and sends it SIGHUP.
func (n *Node) Reload() error {
	if err := n.writeFile(); err != nil {
		return err
	}
	return n.process.Load().cmd.Process.Signal(syscall.SIGHUP)
}

// AddressesOf returns where n reaches the nodes of another region.
func (n *Node) AddressesOf(region string) []string { return n.peers[region] }

func (n *Node) file() string { return n.DataDir + ".yaml" }

func (n *Node) writeFile() error {
	file := map[string]any{
		"region": n.Region, "data_dir": n.Name, "peers": n.peers,
		"listen": map[string]string{"http": anyPort, "link": anyPort},
	}
	switch limit := n.Settings.LinkLimit; {
	case limit == Unlimited:
		file["links"] = map[string]any{"max_bytes_per_second": "none"}
	case limit > 0:
		file["links"] = map[string]any{"max_bytes_per_second": limit}
	}
	if n.Settings.Join {
		file["join"] = true
	}
	if n.cluster != nil {
		file["cluster"] = map[string]any{"node": n.Name, "nodes": n.cluster}
	}
	if n.Settings.MaxDisk > 0 {
		file["max_disk"] = n.Settings.MaxDisk
	}
	text, err := json.Marshal(file)
	if err != nil {
		return err
	}
	return os.WriteFile(n.file(), text, 0o600)
}
