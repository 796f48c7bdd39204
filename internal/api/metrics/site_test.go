package metrics_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"replicator/client"
	"replicator/internal/base/ports"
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

// site is a node as a user and Prometheus see it.
type site struct {
	*client.Client
	t   *testing.T
	url string
}

func at(t *testing.T, url string) site {
	c := must(client.New([]string{url}, client.WithRetryFor(meshtest.Patience)))
	t.Cleanup(c.Close)
	return site{c, t, url}
}

func (s site) apply(rules string) {
	must(s.ApplyRules(s.t.Context(), []byte(rules), client.ApplyOptions{}))
}

func (s site) publish(stream, id, more string) client.Receipt {
	e := fmt.Sprintf(`{"specversion":"1.0","id":%q,"source":"test","type":"t","subject":"k"%s}`, id, more)
	return must(s.Publish(s.t.Context(), stream, []json.RawMessage{json.RawMessage(e)}))
}

func (s site) ask(method, path string) (status int, body string) {
	req := must(http.NewRequestWithContext(s.t.Context(), method, s.url+path, nil))
	req.Close = true
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return 0, err.Error()
	}
	defer resp.Body.Close()
	text, _ := io.ReadAll(resp.Body)
	return resp.StatusCode, string(text)
}

func (s site) scrape() (text string) {
	s.t.Helper()
	meshtest.Eventually(s.t, func() error {
		var status int
		status, text = s.ask("GET", "/metrics")
		if status != http.StatusOK {
			return fmt.Errorf("%d: %s", status, text)
		}
		return nil
	})
	return text
}

// samples returns the values of a scrape by their series, without the prefix.
func samples(scrape string) map[string]float64 {
	values := map[string]float64{}
	for line := range strings.Lines(scrape) {
		if line, ours := strings.CutPrefix(strings.TrimSpace(line), "replicator_"); ours {
			space := strings.LastIndex(line, " ")
			values[line[:space]] = must(strconv.ParseFloat(line[space+1:], 64))
		}
	}
	return values
}

// shows waits for one scrape with all of the lines, each "SERIES = N" or "SERIES > N".
func (s site) shows(lines ...string) {
	s.t.Helper()
	meshtest.Eventually(s.t, func() (err error) {
		values := samples(s.scrape())
		for _, line := range lines {
			parts := strings.Fields(line)
			got, present := values[parts[0]]
			if want := must(strconv.ParseFloat(parts[2], 64)); !present || parts[1] == "=" && got != want || parts[1] == ">" && got <= want {
				err = errors.Join(err, fmt.Errorf("want %s, got %v (present: %v)", line, got, present))
			}
		}
		return err
	})
}

// member is a node of a cluster.
type member struct {
	site
	node *node.Node
	opts node.Options
}

func (m *member) start(t *testing.T) {
	n := must(node.Start(m.opts))
	t.Cleanup(func() {
		if err := n.Stop(); err != nil {
			t.Error(err)
		}
	})
	m.site, m.node = at(t, n.URL()), n
}

// startCluster starts a region of three nodes.
func startCluster(t *testing.T, log *slog.Logger) (members []*member) {
	addresses := map[string]string{}
	for _, name := range []string{"n1", "n2", "n3"} {
		addresses[name] = must(ports.FixedAddress())
	}
	for name := range addresses {
		cfg := config.Region{Name: "c", DataDir: t.TempDir(), Cluster: config.Cluster{Node: name, Nodes: addresses}}
		cfg.Listen.HTTP = "127.0.0.1:0"
		m := &member{opts: node.Options{Config: cfg, Log: log}}
		m.start(t)
		members = append(members, m)
	}
	return members
}
