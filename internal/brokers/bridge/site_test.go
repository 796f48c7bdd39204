package bridge_test

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"replicator/client"
	"replicator/internal/base/ports"
	"replicator/internal/brokers"
	"replicator/internal/brokers/brokertest"
	"replicator/internal/brokers/mapping"
	"replicator/internal/config"
	"replicator/internal/node"
	"replicator/internal/node/localmesh/meshtest"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

var orders = config.Source{Topic: "in", Stream: "orders", Subscription: "s"}

func attach(o *node.Options, b brokers.Broker, sources []config.Source, sinks ...config.Sink) {
	o.Config.Brokers = []config.Broker{{Kind: config.Kafka, Sources: sources, Sinks: sinks}}
	o.Seams.Broker = func(config.Broker) brokers.Broker { return b }
}

// site is a node as a user sees it.
type site struct {
	*client.Client
	t *testing.T
}

func at(t *testing.T, url string) site {
	c := must(client.New([]string{url}, client.WithRetryFor(meshtest.Patience)))
	t.Cleanup(c.Close)
	return site{c, t}
}

func (s site) status() client.Status { return must(s.Status(s.t.Context())) }

func (s site) apply(rules string) {
	must(s.ApplyRules(s.t.Context(), []byte(rules), client.ApplyOptions{}))
}

func (s site) publish(stream, id, more string) client.Receipt {
	e := fmt.Sprintf(`{"specversion":"1.0","id":%q,"source":"test","type":"t"%s}`, id, more)
	return must(s.Publish(s.t.Context(), stream, []json.RawMessage{json.RawMessage(e)}))
}

// read returns what lies at a path in each event of a stream.
func (s site) read(stream, path string) (values []string) {
	for q := (client.Query{}); ; {
		page := must(s.Read(s.t.Context(), stream, q))
		q.Cursor = page.Cursor
		if len(page.Events) == 0 {
			return values
		}
		for _, e := range page.Events {
			values = append(values, gjson.GetBytes(e, path).String())
		}
	}
}

// settle waits until all that the region holds has settled.
func (s site) settle() {
	must(s.Read(s.t.Context(), "sys.late", client.Query{After: s.publish("marks", must(s.Digest(s.t.Context())).Digest, "").Cursor}))
}

func (s site) alarm(code string) (detail string) {
	for _, a := range s.status().Alarms {
		if a.Code == code {
			detail += a.Detail
		}
	}
	return detail
}

func (s site) awaitAlarm(code string, words ...string) {
	s.t.Helper()
	for _, word := range words {
		await(s.t, code+" says "+word, true, func() any { return strings.Contains(s.alarm(code), word) })
	}
}

func await(t *testing.T, what string, want any, get func() any) {
	t.Helper()
	meshtest.Eventually(t, func() error {
		if got := get(); fmt.Sprint(got) != fmt.Sprint(want) {
			return fmt.Errorf("%s: got %.300v, want %.300v", what, fmt.Sprint(got), fmt.Sprint(want))
		}
		return nil
	})
}

func expect(t *testing.T, what string, want, got any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Fatalf("%s: got %.600v, want %.600v", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

// numbers returns from up to before to, as text.
func numbers(from, to int) (texts []string) {
	for i := from; i < to; i++ {
		texts = append(texts, fmt.Sprint(i))
	}
	return texts
}

func produce(b *brokertest.Memory, payloads ...string) {
	var messages []brokers.Message
	for _, p := range payloads {
		messages = append(messages, brokers.Message{Key: []byte("k"), Payload: []byte(p)})
	}
	b.Publish("in", messages...)
}

func payloads(b *brokertest.Memory, topic string) (all []string) {
	for _, d := range b.Messages(topic) {
		all = append(all, string(d.Payload))
	}
	return all
}

func ids(b *brokertest.Memory, topic string) (all []string) {
	for _, d := range b.Messages(topic) {
		if i := slices.IndexFunc(d.Properties, func(p brokers.Property) bool { return p.Name == mapping.IDProperty }); i >= 0 {
			all = append(all, string(d.Properties[i].Value))
		}
	}
	return all
}

// lossy loses every acknowledgement, as a crash just before each would.
type lossy struct{ brokers.Broker }

type lossySource struct{ brokers.Source }

func (l lossy) Subscribe(ctx context.Context, s brokers.Subscription) (brokers.Source, error) {
	in, err := l.Broker.Subscribe(ctx, s)
	return lossySource{in}, err
}

func (lossySource) Ack(context.Context) error { return nil }

// forgetful cannot tell what a producer has sent.
type forgetful struct{ brokers.Broker }

type forgetfulSink struct{ brokers.Sink }

func (f forgetful) Produce(ctx context.Context, p brokers.Producer) (brokers.Sink, error) {
	out, err := f.Broker.Produce(ctx, p)
	return forgetfulSink{out}, err
}

func (forgetfulSink) Cursor() string { return "" }

// startCluster starts a region of three nodes, which a founds and leads.
func startCluster(t *testing.T, tune func(name string, o *node.Options)) map[string]*node.Node {
	nodes, addresses, dir := map[string]*node.Node{}, map[string]string{}, t.TempDir()
	for _, name := range []string{"a", "b", "c"} {
		addresses[name] = must(ports.FixedAddress())
	}
	for name := range addresses {
		o := node.Options{Config: config.Region{
			Name: "east", DataDir: filepath.Join(dir, name), Listen: config.Listen{HTTP: "127.0.0.1:0"}, Cluster: config.Cluster{Node: name, Nodes: addresses},
		}}
		tune(name, &o)
		n := must(node.Start(o))
		nodes[name] = n
		t.Cleanup(func() {
			if err := n.Stop(); err != nil {
				t.Errorf("stop %s: %v", name, err)
			}
		})
	}
	for name, n := range nodes {
		s := at(t, n.URL())
		await(t, name+" is in a whole cluster", true, func() any {
			status := s.status()
			return status.Leader != "" && len(status.Members) > 0 && s.alarm("node-down") == ""
		})
	}
	return nodes
}
