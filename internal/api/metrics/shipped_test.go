package metrics_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-yaml"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"replicator/client"
	"replicator/internal/api/apipb"
	"replicator/internal/base/alarm"
	"replicator/internal/brokers"
	"replicator/internal/brokers/brokertest"
	"replicator/internal/config"
	"replicator/internal/node"
	"replicator/internal/node/localmesh/meshtest"
	"replicator/internal/test/testenv"
)

const shipped = "../../../deploy/monitoring/"

// scrapeEverything returns the scrapes of nodes that between them use every feature.
func scrapeEverything(t *testing.T) []string {
	clustered := startCluster(t, nil)
	topics := brokertest.NewMemory()
	topics.CreateTopic("in", 1)
	topics.CreateTopic("out", 1)
	service := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(service.Close)
	hook := config.Webhook{Name: "hook", Stream: "s", URL: must(url.Parse(service.URL)), SecretFile: filepath.Join(t.TempDir(), "secret"), Timeout: time.Minute, Concurrency: 1}
	if err := os.WriteFile(hook.SecretFile, []byte(config.SecretPrefix+strings.Repeat("A", 32)), 0o600); err != nil {
		t.Fatal(err)
	}
	m := meshtest.StartTuned(t, func(o *node.Options) {
		if o.Config.Name == "a" {
			o.Config.Webhooks = []config.Webhook{hook}
			o.Config.Brokers = []config.Broker{{Kind: config.Kafka, Sources: []config.Source{{Topic: "in", Stream: "taken"}}, Sinks: []config.Sink{{Stream: "s", Topic: "out"}}}}
			o.Seams.Broker = func(config.Broker) brokers.Broker { return topics }
		}
	}, "a", "b")
	a := at(t, m.URL("a"))
	a.apply(`
streams: {s: {freshness: 1h, conflicts: {policy: manual}}}
windows: {w: {stream: s, tumbling: 1m, aggregates: {n: count}}}
sagas: {g: {start: {stream: go, type: t}, steps: [{name: one, stream: work, command: do, timeout: 1h}]}}`)
	if err := a.SetConsumer(t.Context(), "s", client.Query{Consumer: "lake"}, a.publish("s", "1", "").Cursor); err != nil {
		t.Fatal(err)
	}
	must(a.SetGroup(t.Context(), client.GroupRef{Stream: "s", Name: "crew"}, client.GroupSettings{}))
	at(t, m.URL("b")).publish("s", "2", "")
	topics.Publish("in", brokers.Message{Payload: []byte(`{"specversion":"1.0","id":"1","source":"test","type":"t"}`)})
	conn := must(grpc.NewClient(m.GRPC("a"), grpc.WithTransportCredentials(insecure.NewCredentials())))
	defer conn.Close()
	must(apipb.NewReplicatorClient(conn).Read(t.Context(), &apipb.ReadRequest{Stream: "s"}))
	a.shows(`watermark_timestamp_seconds{rule="w"} > 0`, `grpc_requests_total{code="OK",method="Read"} = 1`,
		`time_in_queue_seconds{consumer="lake",stream="s"} > 0`, `freshness_breach_ratio{consumer="lake",stream="s"} > 0`, `freshness_target_seconds{stream="s"} = 3600`,
		`time_in_queue_seconds{consumer="fold:a",stream=""} = 0`, `time_in_queue_seconds{consumer="sink:kafka:out",stream="s"} = 0`,
		`time_in_queue_seconds{consumer="source:kafka:in",stream="taken"} = 0`,
		`webhook_posts_total{outcome="delivered",stream="s",webhook="hook"} = 2`,
		`source_messages_total{broker="kafka",outcome="accepted",stream="taken",topic="in"} = 1`, `sink_messages_total{broker="kafka",stream="s",topic="out"} = 2`)
	return []string{a.scrape(), clustered[0].scrape()}
}

func all(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

// labelsOf returns the sorted labels of each name in the scrapes.
func labelsOf(scrapes []string) map[string][]string {
	labels := map[string][]string{}
	for _, match := range regexp.MustCompile(`(?m)^(\w+)(.*)`).FindAllStringSubmatch(strings.Join(scrapes, ""), -1) {
		labels[match[1]] = slices.Sorted(slices.Values(all(`[{,](\w+)="`, match[2])))
	}
	return labels
}

func TestWhatIsShippedFitsARealScrape(t *testing.T) {
	t.Parallel()
	scrapes := scrapeEverything(t)
	labels, manual := labelsOf(scrapes), string(must(os.ReadFile("../../../docs/monitoring.md")))

	t.Run("manual", func(t *testing.T) {
		exported, documented := map[string]string{}, map[string]string{}
		for _, name := range all(`# TYPE (replicator_\w+)`, strings.Join(scrapes, "")) {
			exported[name] = strings.Join(slices.Concat(labels[name], labels[name+"_count"]), " ")
		}
		for _, row := range all("(?m)^\\| (`replicator_.*)", manual) {
			cells := strings.Split(row, "|")
			documented[strings.Trim(cells[0], "` ")] = strings.Join(slices.Sorted(slices.Values(all("`(\\w+)`", cells[1]))), " ")
		}
		for _, name := range slices.AppendSeq(all(`(replicator_\w+)`, manual+string(must(os.ReadFile("../../../docs/runbook/alarms.md")))), maps.Keys(exported)) {
			has, isExported := exported[name]
			if said, isDocumented := documented[name]; !isExported || !isDocumented || has != said {
				t.Errorf("%s: exported %v with %q, documented %v with %q", name, isExported, has, isDocumented, said)
			}
		}
	})
	t.Run("alerts", func(t *testing.T) {
		rules, cases := alertRules(t), string(must(os.ReadFile(shipped+"alerts_test.yml")))
		for _, rule := range rules {
			checkQuery(t, labels, rule.Expr, all(`\$labels\.(\w+)`, rule.Annotations["summary"]+rule.Annotations["runbook"]))
			if !strings.Contains(manual, "| `"+rule.Alert+"` | "+rule.Labels["severity"]+" |") || !strings.Contains(cases, "alertname: "+rule.Alert+"\n") {
				t.Errorf("%s needs a row in the manual, and a test", rule.Alert)
			}
			for _, codes := range all(`replicator_alarms\{code.~"(.*?)"`, rule.Expr) {
				for code := range strings.SplitSeq(codes, "|") {
					if !slices.Contains(alarm.Codes, alarm.Code(code)) {
						t.Errorf("%s names the unknown alarm %s", rule.Alert, code)
					}
				}
			}
		}
		if rows := all("(?m)^\\| `(Replicator\\w+)`", manual); len(rows) != len(rules) {
			t.Errorf("the manual has %d alerts, and the file %d", len(rows), len(rules))
		}
	})
	t.Run("dashboard", func(t *testing.T) {
		for _, target := range dashboardTargets(t) {
			checkQuery(t, labels, target.Expr, all(`\{\{(\w+)\}\}`, target.LegendFormat))
		}
	})
	t.Run("promtool", func(t *testing.T) {
		for _, scrape := range scrapes {
			promtool(t, scrape, "check", "metrics")
		}
	})
}

// checkQuery wants each metric of a query to exist, with the labels that select it, and
// one of them to have each label that the query groups by or shows.
func checkQuery(t *testing.T, labels map[string][]string, query string, shown []string) {
	t.Helper()
	ofTarget := []string{"job", "instance", "region"}
	available := slices.Clone(ofTarget)
	selectors := regexp.MustCompile(`\b(up\b|(?:replicator|go|process)_\w+)(\{(?:"[^"]*"|[^}])*\})?`).FindAllStringSubmatch(query, -1)
	if len(selectors) == 0 {
		t.Errorf("%s reads no metric", query)
	}
	for _, selector := range selectors {
		has, exists := labels[selector[1]]
		available = append(available, has...)
		if !exists && selector[1] != "up" {
			t.Errorf("%s: there is no %s", query, selector[1])
		}
		for _, label := range all(`(\w+)[=!]~?=?"`, selector[2]) {
			if !slices.Contains(has, label) && !slices.Contains(ofTarget, label) {
				t.Errorf("%s: %s has no label %s", query, selector[1], label)
			}
		}
	}
	for _, label := range append(shown, all(`(\w+)`, strings.Join(all(`by \((.*?)\)`, query), " "))...) {
		if !slices.Contains(available, label) {
			t.Errorf("%s: no metric has the label %s", query, label)
		}
	}
}

type alertRule struct {
	Alert, Expr         string
	Labels, Annotations map[string]string
}

func alertRules(t *testing.T) []alertRule {
	var file struct{ Groups []struct{ Rules []alertRule } }
	if err := yaml.Unmarshal(must(os.ReadFile(shipped+"alerts.yml")), &file); err != nil || len(file.Groups) != 1 {
		t.Fatalf("%d groups: %v", len(file.Groups), err)
	}
	return file.Groups[0].Rules
}

type target struct{ Expr, LegendFormat string }

func dashboardTargets(t *testing.T) (targets []target) {
	var dashboard struct{ Panels []struct{ Targets []target } }
	err := json.Unmarshal(must(os.ReadFile(shipped+"grafana.json")), &dashboard)
	for _, panel := range dashboard.Panels {
		targets = append(targets, panel.Targets...)
	}
	if err != nil || len(targets) == 0 {
		t.Fatalf("%d queries: %v", len(targets), err)
	}
	return targets
}

func promtool(t *testing.T, input string, args ...string) {
	t.Helper()
	if _, err := exec.LookPath("promtool"); err != nil {
		testenv.Missing(t, "needs promtool, which comes with Prometheus; on Debian: apt-get install prometheus")
	}
	cmd := exec.CommandContext(t.Context(), "promtool", args...)
	cmd.Dir, cmd.Stdin = shipped, strings.NewReader(input)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("promtool %v: %v\n%s", args, err, out)
	}
}

func TestPromtoolAcceptsWhatIsShipped(t *testing.T) {
	t.Parallel()
	promtool(t, "", "check", "config", "prometheus.yml")
	promtool(t, "", "test", "rules", "alerts_test.yml")

	// As rules, the dashboard's queries go through Prometheus's own parser.
	rules, path := "groups:\n- name: dashboard\n  rules:\n", t.TempDir()+"/dashboard.yml"
	for i, target := range dashboardTargets(t) {
		query := strings.ReplaceAll(target.Expr, "$__rate_interval", "1m")
		rules += fmt.Sprintf("  - {record: query%d, expr: %q}\n", i, query)
	}
	if err := os.WriteFile(path, []byte(rules), 0o600); err != nil {
		t.Fatal(err)
	}
	promtool(t, "", "check", "rules", path)
}
