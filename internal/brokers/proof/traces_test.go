package proof

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"replicator/internal/brokers"
	"replicator/internal/brokers/mapping"
	"replicator/internal/test/testenv"
)

const (
	traceRows   = 28_185
	keysPerFile = 12
)

// request is a row of the Azure traces.
type request struct {
	service string
	row     int
	at      time.Time
	cells   []string
}

func readCSV(t *testing.T, name string) [][]string {
	file, err := os.Open(testenv.Shared(t, "data/azure-llm/"+name))
	must(t, err)
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	must(t, err)
	return rows[1:]
}

// readTraces returns both files' rows, by time.
func readTraces(t *testing.T) (all []request) {
	for _, service := range []string{"conv", "code"} {
		for row, cells := range readCSV(t, service+".csv") {
			at, err := time.Parse(time.DateTime, cells[0])
			must(t, err)
			all = append(all, request{service, row, at, cells})
		}
	}
	if len(all) != traceRows {
		t.Fatalf("the traces have %d rows, want %d", len(all), traceRows)
	}
	slices.SortStableFunc(all, func(a, b request) int { return a.at.Compare(b.at) })
	return all
}

// asJSON has spaces, which a trip through a JSON encoder would lose.
func (r request) asJSON() string {
	return fmt.Sprintf(`{"service": %q,  "ContextTokens": %s, "GeneratedTokens": %s}`, r.service, r.cells[1], r.cells[2])
}

// message is a plain one, with no id: key, event time, payload and a property.
func (r request) message(payload string) string {
	return fmt.Sprintf("%s-%d\t%d\t%s\tTrace-Row=%d", r.service, r.row%keysPerFile, r.at.UnixMilli(), payload, r.row)
}

// ownKafka starts a broker that no other test uses.
func ownKafka(t *testing.T) (name, address string) {
	name = unique("kafka")
	t.Cleanup(func() {
		brokerScript(t, "stop", "kafka", name)
		root := cmp.Or(os.Getenv("BROKERS_DIR"), filepath.Join(testenv.Root(t), "deploy", "brokers", "run"))
		must(t, os.RemoveAll(filepath.Join(root, "kafka-"+name)))
	})
	return name, brokerScript(t, "start", "kafka", name)
}

// Regions a and b take the traces from three brokers, and c writes them to two. The
// broker that is restarted has a source and a sink on it.
func TestTracesComeOutOnceThroughCrashesAndABrokersRestart(t *testing.T) {
	kafka, pulsar := shared(t, "kafka", "KAFKA_BROKERS"), shared(t, "pulsar", "PULSAR_URL")
	traces := readTraces(t)
	t.Parallel()
	restarted, own := ownKafka(t)
	in, out := unique("in"), unique("out")
	const waysIn, kafkaOut, pulsarOut = 3, 3, 4
	users := startClients(t, "produce "+pulsar+" "+in, "produce "+kafka+" "+in, "produce "+own+" "+in, "consume "+own+" "+out, "consume "+pulsar+" "+out)
	sources, sinks := "sources: [{topic: "+in+", stream: usage}]", "sinks: [{stream: usage, topic: "+out+"}]"
	m := startMesh(t, map[string]string{
		"a": fmt.Sprintf("pulsar: {url: %q, %s}\nkafka: {brokers: [%q], %[2]s}\n", pulsar, sources, own),
		"b": fmt.Sprintf("kafka: {brokers: [%q], %s}\n", kafka, sources),
		"c": fmt.Sprintf("pulsar: {url: %q, %s}\nkafka: {brokers: [%q], %[2]s}\n", pulsar, sinks, own),
	})

	var sent []string
	send := func(n int) {
		for _, r := range traces[len(sent):][:n] {
			payload := r.asJSON()
			if r.row%5 == 0 {
				payload = strings.Join(r.cells, ",")
			}
			sent = append(sent, r.message(payload))
			users.produce(r.row%keysPerFile%waysIn, sent[len(sent)-1])
		}
	}
	faults := []func(){
		m["a"].crash,
		m["c"].crash,
		m["b"].crash,
		func() { brokerScript(t, "restart", "kafka", restarted) },
		func() { m["a"].crash(); m["b"].crash(); m["c"].crash() },
	}
	// Each fault strikes just after a burst has begun to come out, with another behind it.
	const burst = traceRows / 12
	for i, fault := range faults {
		send(burst)
		users.consume(kafkaOut, len(sent)-burst+1)
		// Pulsar may store a sink's very first send again, so no fault strikes before that is out.
		users.consume(pulsarOut, burst)
		send(burst)
		t.Logf("fault %d: %d sent, %d out of Kafka and %d out of Pulsar", i+1, len(sent), users.count(kafkaOut), users.count(pulsarOut))
		fault()
	}
	// Every key has messages after the last fault, so a repeat cannot still be on its way at the end.
	send(traceRows - len(sent))

	wantSame(t, "Kafka", users.consume(kafkaOut, traceRows), sent)
	wantSame(t, "Pulsar", users.consume(pulsarOut, traceRows), sent)
	if events := m.settled(t); events != traceRows {
		t.Errorf("the regions settled %d events, want %d", events, traceRows)
	}
	if k, p := users.count(kafkaOut), users.count(pulsarOut); k != traceRows || p != traceRows {
		t.Errorf("in the end %d came out of Kafka and %d out of Pulsar, want %d", k, p, traceRows)
	}
}

// wantSame requires each key's messages to be those that were sent, in their order,
// apart from the properties that a sink adds.
func wantSame(t *testing.T, broker string, got, sent []string) {
	t.Helper()
	waiting := map[string][]string{}
	for _, message := range sent {
		key, _, _ := strings.Cut(message, "\t")
		waiting[key] = append(waiting[key], message)
	}
	for i, message := range got {
		fields := strings.Split(message, "\t")
		key, own := fields[0], slices.DeleteFunc(fields[3:], addedBySink)
		message = strings.Join(fields[:3+len(own)], "\t")
		if next := waiting[key]; len(next) == 0 || next[0] != message {
			t.Errorf("message %d out of %s is %q, but the next of its key is %q", i, broker, message, next[:min(1, len(next))])
			return
		}
		waiting[key] = waiting[key][1:]
	}
}

func addedBySink(property string) bool {
	name, _, _ := strings.Cut(property, "=")
	return mapping.IsTag(brokers.Property{Name: name}) || name == "replicator.send"
}
