package proof

import (
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"testing"
	"time"

	"replicator/client"
	"replicator/internal/node/localmesh/meshtest"
)

const minuteRule = `windows:
  minute:
    stream: usage
    key: [data.service]
    tumbling: 1m
    aggregates: {count: count, context: sum(data.ContextTokens), generated: sum(data.GeneratedTokens)}
`

// totals holds the count and the two sums, by service and minute.
type totals map[string][3]int

func (s totals) add(t *testing.T, service, start string, values ...string) {
	sums := s[service+" "+start]
	for i, value := range values {
		n, err := strconv.Atoi(value)
		must(t, err)
		sums[i] += n
	}
	s[service+" "+start] = sums
}

func (s totals) addWindows(t *testing.T, r *region) {
	for result, err := range r.AllWindows(t.Context(), "minute", client.WindowsQuery{}) {
		must(t, err)
		var v struct{ Count, Context, Generated string }
		must(t, json.Unmarshal(result.Values, &v))
		s.add(t, result.Key[0], result.Start.Format(time.RFC3339), v.Count, v.Context, v.Generated)
	}
}

func TestTwoMeshesThatShareATopicAddUpToOne(t *testing.T) {
	kafka, traces := shared(t, "kafka", "KAFKA_BROKERS"), readTraces(t)
	t.Parallel()
	topic := unique("shared")
	users := startClients(t, "produce "+kafka+" "+topic)
	start := func(settings string) mesh {
		m := startMesh(t, map[string]string{
			"near": fmt.Sprintf("kafka: {brokers: [%q], sources: [{topic: %s, stream: usage, %s}]}\n", kafka, topic, settings),
			"far":  "",
		})
		m.settled(t)
		_, err := m["far"].ApplyRules(t.Context(), []byte(minuteRule), client.ApplyOptions{Timeout: meshtest.Patience})
		must(t, err)
		return m
	}
	whole, left, right := start("subscription: "+unique("whole")), start("partitions: [0, 1]"), start("partitions: [2, 3]")
	for _, r := range traces {
		users.produce(0, r.message(r.asJSON()))
	}
	meshtest.Eventually(t, func() error {
		if w, l, r := whole.settled(t), left.settled(t), right.settled(t); w != traceRows || l+r != traceRows || l == 0 || r == 0 {
			return fmt.Errorf("one mesh has %d events, and the two have %d and %d; want %d either way", w, l, r, traceRows)
		}
		return nil
	})

	expected, one, two := totals{}, totals{}, totals{}
	for _, cells := range readCSV(t, "expected-minute.csv") {
		expected.add(t, cells[0], cells[1], cells[3:6]...)
	}
	one.addWindows(t, whole["far"])
	two.addWindows(t, left["far"])
	two.addWindows(t, right["far"])
	if !maps.Equal(one, expected) || !maps.Equal(two, one) {
		t.Errorf("the totals differ:\nexpected   %v\none mesh   %v\ntwo meshes %v", expected, one, two)
	}
}
