package cluster_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"replicator/client"
	"replicator/internal/base/alarm"
	"replicator/internal/base/ports"
	"replicator/internal/config"
	"replicator/internal/node"
	"replicator/internal/node/localmesh/meshtest"
	"replicator/internal/region"
)

// testRegion is a region whose nodes run in this process.
type testRegion struct {
	t         *testing.T
	name, dir string
	// files holds each node's settings, and running the nodes that have been started and not stopped.
	files   map[string]*config.Region
	running map[string]*node.Node
	// keepLog is also the size of the journal's segments.
	keepLog int64
	tune    func(node string, seams *region.Seams)
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newRegion(t *testing.T, name string, nodes ...string) *testRegion {
	r := &testRegion{t: t, name: name, dir: t.TempDir(), files: map[string]*config.Region{}, running: map[string]*node.Node{}}
	t.Cleanup(func() { r.stop(r.up()...) })
	r.edit(nodes...)
	return r
}

// edit makes every file name these nodes.
func (r *testRegion) edit(nodes ...string) {
	addresses := map[string]string{}
	for _, name := range nodes {
		if r.files[name] == nil {
			r.files[name] = &config.Region{
				Name: r.name, DataDir: filepath.Join(r.dir, name),
				Listen: config.Listen{HTTP: must(ports.FixedAddress()), GRPC: "127.0.0.1:0", Link: must(ports.FixedAddress())},
			}
		}
		addresses[name] = r.files[name].Cluster.Nodes[name]
		if addresses[name] == "" {
			addresses[name] = must(ports.FixedAddress())
		}
	}
	for _, name := range nodes {
		if len(nodes) > 1 {
			r.files[name].Cluster = config.Cluster{Node: name, Nodes: addresses}
		}
	}
}

func (r *testRegion) pullFrom(peer *testRegion) {
	var links []string
	for _, file := range peer.files {
		links = append(links, file.Listen.Link)
	}
	for _, file := range r.files {
		file.Peers = map[string][]string{peer.name: links}
	}
}

func (r *testRegion) try(name string) (*node.Node, error) {
	opts := node.Options{Config: *r.files[name], Log: slog.New(slog.NewTextHandler(r.t.Output(), nil)).With("in", r.name+"/"+name)}
	opts.Seams.SegmentSize = r.keepLog
	if r.tune != nil {
		r.tune(name, &opts.Seams)
	}
	return node.Start(opts)
}

func (r *testRegion) start(nodes ...string) {
	for _, name := range nodes {
		r.running[name] = must(r.try(name))
	}
}

// failure starts a node that must refuse, or stop by itself, and returns why.
func (r *testRegion) failure(name string) error {
	n, err := r.try(name)
	if err == nil {
		meshtest.Eventually(r.t, func() error {
			select {
			case <-n.Done():
				return nil
			default:
				return fmt.Errorf("%s runs", name)
			}
		})
		err = n.Stop()
	}
	return err
}

func (r *testRegion) wantFailure(name string, want error) {
	r.t.Helper()
	if err := r.failure(name); !errors.Is(err, want) {
		r.t.Errorf("%s ends with %v, want %v", name, err, want)
	}
}

func (r *testRegion) stop(nodes ...string) {
	for _, name := range nodes {
		if err := r.running[name].Stop(); err != nil {
			r.t.Errorf("stop %s: %v", name, err)
		}
		delete(r.running, name)
	}
}

func (r *testRegion) wipe(name string) {
	if err := os.RemoveAll(r.files[name].DataDir); err != nil {
		r.t.Fatal(err)
	}
}

func (r *testRegion) up() []string { return slices.Sorted(maps.Keys(r.running)) }

func (r *testRegion) url(name string) string { return "http://" + r.files[name].Listen.HTTP }

func (r *testRegion) client(name string) *client.Client {
	c := must(client.New([]string{r.url(name)}, client.WithRetryFor(meshtest.Patience)))
	r.t.Cleanup(c.Close)
	return c
}

// roles waits until the running nodes agree on a leader among them.
func (r *testRegion) roles() (leader string, followers []string) {
	r.t.Helper()
	meshtest.Eventually(r.t, func() error {
		for i, name := range r.up() {
			s := must(r.client(name).Status(r.t.Context()))
			if i == 0 {
				leader = s.Leader
			}
			if s.Node != name || s.Leader != leader || r.running[leader] == nil || raised(s, alarm.NoLeader) > 0 {
				return fmt.Errorf("%s says %+v", name, s)
			}
		}
		return nil
	})
	return leader, slices.DeleteFunc(r.up(), func(name string) bool { return name == leader })
}

func alarms(s client.Status) string { return fmt.Sprint(s.Alarms) }

func raised(s client.Status, code alarm.Code) (count int) {
	for _, a := range s.Alarms {
		if a.Code == string(code) {
			count++
		}
	}
	return count
}

// whole waits until every node runs, has a vote, and shows no alarm.
func (r *testRegion) whole() {
	r.t.Helper()
	for _, name := range r.up() {
		meshtest.Eventually(r.t, func() error {
			if s := must(r.client(name).Status(r.t.Context())); len(s.Alarms) > 0 || s.Node != "" && s.Leader == "" {
				return fmt.Errorf("%s says %+v", name, s)
			}
			return nil
		})
	}
}

func events(from, to int) (list []json.RawMessage) {
	for i := from; i < to; i++ {
		list = append(list, must(client.Event{ID: fmt.Sprint("e", i), Source: "test", Type: "t", Subject: fmt.Sprint("k", i)}.Encode()))
	}
	return list
}

func (r *testRegion) publish(through string, from, to int) client.Receipt {
	return must(r.client(through).Publish(r.t.Context(), "s", events(from, to)))
}

// hold waits until every running node has settled just so many events, with one digest.
func (r *testRegion) hold(count int) (digest string) {
	r.t.Helper()
	meshtest.Eventually(r.t, func() error {
		digest = ""
		for _, name := range r.up() {
			d, err := r.client(name).Digest(r.t.Context())
			if err != nil || d.Events != uint64(count) || digest != "" && d.Digest != digest {
				return fmt.Errorf("%s has %+v (%w), not %d events with digest %q", name, d, err, count, digest)
			}
			digest = d.Digest
		}
		return nil
	})
	return digest
}

func three(t *testing.T) *testRegion {
	r := newRegion(t, "eu", "a", "b", "c")
	r.start("a", "b", "c")
	r.whole()
	return r
}

func wantText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q lacks %q", got, part)
		}
	}
}

func (r *testRegion) impatient(name string) *client.Client {
	c := must(client.New([]string{r.url(name)}, client.WithRetryFor(1500*time.Millisecond)))
	r.t.Cleanup(c.Close)
	return c
}
