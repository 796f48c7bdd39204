package trust_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"replicator/client"
	"replicator/internal/base/ports"
	"replicator/internal/config"
	"replicator/internal/mesh/pki"
	"replicator/internal/mesh/trust"
	"replicator/internal/node"
	"replicator/internal/node/localmesh/meshtest"
)

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func wantText(t *testing.T, got any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(got), part) {
			t.Errorf("%q lacks %q", fmt.Sprint(got), part)
		}
	}
}

func between(from, until time.Duration) pki.Validity {
	return pki.Validity{From: time.Now().Add(from), Until: time.Now().Add(until)}
}

func newCA() *pki.CA { return must(pki.NewCA("test", between(-100*time.Hour, 1000*time.Hour))) }

func issue(ca *pki.CA, region string) pki.Pair {
	return must(ca.Issue(region, nil, pki.ValidFor(time.Hour)))
}

func expired(ca *pki.CA, region string) pki.Pair {
	return must(ca.Issue(region, nil, between(-2*time.Hour, -time.Hour)))
}

func write(path string, parts ...[]byte) {
	check(os.WriteFile(path+".new", slices.Concat(parts...), 0o600))
	check(os.Rename(path+".new", path))
}

func install(f config.TLS, pair pki.Pair) {
	write(f.Cert, pair.Cert)
	write(f.Key, pair.Key)
}

func save(t *testing.T, pair pki.Pair, bundle ...[]byte) config.TLS {
	dir := t.TempDir()
	f := config.TLS{CA: filepath.Join(dir, "ca.pem"), Cert: filepath.Join(dir, "node.pem"), Key: filepath.Join(dir, "node-key.pem")}
	write(f.CA, bundle...)
	install(f, pair)
	return f
}

func load(t *testing.T, region string, pair pki.Pair, bundle ...[]byte) *trust.Credentials {
	return must(trust.Load(region, trust.Files(save(t, pair, bundle...))))
}

// member is one node with TLS.
type member struct {
	t *testing.T
	config.Region
	*node.Node
	client *client.Client
}

// plan describes the nodes of a mesh, each as REGION or REGION/NODE.
func plan(t *testing.T, ca *pki.CA, names ...string) (all []*member) {
	address := func() string { return must(ports.FixedAddress()) }
	clusters := map[string]map[string]string{}
	for _, name := range names {
		region, nodeName, clustered := strings.Cut(name, "/")
		m := &member{t: t, Region: config.Region{
			Name: region, DataDir: t.TempDir(), TLS: save(t, issue(ca, region), ca.Cert), Peers: map[string][]string{},
			Listen: config.Listen{HTTP: address(), GRPC: address(), Link: address()},
		}}
		if clustered {
			if clusters[region] == nil {
				clusters[region] = map[string]string{}
			}
			clusters[region][nodeName] = address()
			m.Cluster = config.Cluster{Node: nodeName, Nodes: clusters[region]}
		}
		all = append(all, m)
	}
	for _, m := range all {
		for _, peer := range all {
			if peer.Name != m.Name {
				m.Peers[peer.Name] = append(m.Peers[peer.Name], peer.Listen.Link)
			}
		}
	}
	return all
}

func start(members ...*member) {
	for _, m := range members {
		log := slog.New(slog.NewTextHandler(m.t.Output(), nil)).With("in", m.Name+"/"+m.Cluster.Node)
		m.Node = must(node.Start(node.Options{Config: m.Region, Log: log}))
		m.client = must(client.New([]string{m.URL()}, client.WithCA(m.TLS.CA), client.WithRetryFor(meshtest.Patience)))
		m.t.Cleanup(func() {
			m.client.Close()
			if err := m.Stop(); err != nil {
				m.t.Error(err)
			}
		})
	}
}

func (m *member) alarms() string { return fmt.Sprint(must(m.client.Status(m.t.Context())).Alarms) }

// shows waits until one alarm has all the words.
func (m *member) shows(words ...string) {
	m.t.Helper()
	meshtest.Eventually(m.t, func() error {
		alarms := must(m.client.Status(m.t.Context())).Alarms
		for _, a := range alarms {
			if !slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(a.Code+" "+a.Detail, w) }) {
				return nil
			}
		}
		return fmt.Errorf("%s shows %v, and no alarm with %q", m.Name, alarms, words)
	})
}

func calm(members ...*member) {
	for _, m := range members {
		m.t.Helper()
		meshtest.Eventually(m.t, func() error {
			s := must(m.client.Status(m.t.Context()))
			if len(s.Alarms) > 0 || slices.ContainsFunc(s.Peers, func(p client.Peer) bool { return p.State != "up" }) {
				return fmt.Errorf("%s shows %v and %v", m.Name, s.Alarms, s.Peers)
			}
			return nil
		})
	}
}

func publish(ctx context.Context, c *client.Client, id string, opts ...client.PublishOption) error {
	_, err := c.Publish(ctx, "s", []json.RawMessage{must(client.Event{ID: id, Source: "test", Type: "t"}.Encode())}, opts...)
	return err
}

// hold waits until all have settled just so many events, with one digest.
func hold(t *testing.T, count uint64, members ...*member) {
	t.Helper()
	meshtest.Eventually(t, func() error {
		digest := ""
		for _, m := range members {
			d, err := m.client.Digest(t.Context())
			if err != nil || d.Events != count || digest != "" && d.Digest != digest {
				return fmt.Errorf("%s has %+v (%w), not %d events with digest %q", m.Name, d, err, count, digest)
			}
			digest = d.Digest
		}
		return nil
	})
}
