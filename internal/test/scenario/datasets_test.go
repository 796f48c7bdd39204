package scenario

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"replicator/client"
	"replicator/internal/cli/fileimport"
	"replicator/internal/event/rows"
	"replicator/internal/test/testenv"
)

// A dataSet is a folder of public data. Each rule is named after its file of
// expected answers, and each aggregate after its column. out_of_order is about half
// of the data's span, so that shuffled rows meet both open and closed windows.
type dataSet struct {
	files map[string]rows.Mapping
	rules string
}

const llmAggregates = "{count: count, sum_context: sum(data.ContextTokens), sum_generated: sum(data.GeneratedTokens), max_generated: max(data.GeneratedTokens)}"

var dataSets = map[string]dataSet{
	"azure-llm": {
		map[string]rows.Mapping{"conv.csv": {Subject: "conv", TimeColumn: "TIMESTAMP"}, "code.csv": {Subject: "code", TimeColumn: "TIMESTAMP"}}, `
windows:
  minute: {stream: rows, tumbling: 1m, out_of_order: 30m, aggregates: ` + llmAggregates + `}
  sliding: {stream: rows, sliding: {size: 5m, slide: 1m}, out_of_order: 30m, aggregates: ` + llmAggregates + `}`,
	},
	"out-of-order": {
		map[string]rows.Mapping{"d-1.csv": {SubjectColumn: "S.Device.ID", TimeColumn: "S.Client.Detection.Time"}}, `
windows:
  10s: {stream: rows, tumbling: 10s, out_of_order: 5m, aggregates: {count: count}}
  sessions: {stream: rows, session: 510ms, out_of_order: 5m, aggregates: {count: count}}`,
	},
	"focus": {
		map[string]rows.Mapping{"focus_sample.csv": {SubjectColumn: "ProviderName", TimeColumn: "ChargePeriodStart", IDColumns: []string{"Id"}}}, `
windows:
  daily:
    stream: rows
    calendar: {unit: day, zone: UTC}
    out_of_order: 15d
    aggregates: {count: count, sum_billed_cost: sum(data.BilledCost)}
  daily-sao-paulo:
    stream: rows
    calendar: {unit: day, zone: America/Sao_Paulo}
    out_of_order: 15d
    aggregates: {count: count, sum_billed_cost: sum(data.BilledCost)}`,
	},
	"online-retail": {
		map[string]rows.Mapping{"2010-12.csv": {SubjectColumn: "Country", TimeColumn: "InvoiceDate"}}, `
windows:
  daily:
    stream: rows
    calendar: {unit: day, zone: UTC}
    out_of_order: 12d
    aggregates: {count: count, sum_quantity: sum(data.Quantity), distinct_invoices: distinct(data.InvoiceNo)}
joins:
  cancellations:
    left: {stream: rows, where: '!data.InvoiceNo.startsWith("C")', key: [data.CustomerID, data.StockCode]}
    right: {stream: rows, where: 'data.InvoiceNo.startsWith("C")', key: [data.CustomerID, data.StockCode]}
    within: 7d
    out_of_order: 12d`,
	},
}

func TestPublicDataGivesTheExpectedAnswersInEveryRegion(t *testing.T) {
	t.Parallel()
	for seed, name := range slices.Sorted(maps.Keys(dataSets)) {
		t.Run(fmt.Sprintf("%s/seed=%d", name, seed), func(t *testing.T) {
			dir := testenv.Shared(t, "data/"+name)
			m := start(t, "a b c")
			rows := importRows(t, dir, dataSets[name].files)
			m.apply(dataSets[name].rules)
			m.scatter(rand.New(rand.NewPCG(uint64(seed), 0)), rows)
			m.converge(len(rows))
			m.until(m.clock.Wall().Add(65 * time.Second)) // past the default idle_after

			answers, err := filepath.Glob(filepath.Join(dir, "expected-*.csv"))
			if err != nil || len(answers) == 0 {
				t.Fatalf("found no expected answers: %v", err)
			}
			for _, path := range answers {
				m.wantAnswers(path)
			}
			m.eventually(m.sameDigests)
			for _, stream := range []string{"sys.late", "sys.rejected"} {
				wantIDs(t, stream, m.ids("a", stream, client.Query{}))
			}
		})
	}
}

// collected is a fileimport.Sink.
type collected []json.RawMessage

func (c *collected) Add(event []byte) error { *c = append(*c, bytes.Clone(event)); return nil }
func (c *collected) Flush() error           { return nil }

func importRows(t *testing.T, dir string, files map[string]rows.Mapping) []json.RawMessage {
	var events collected
	for _, name := range slices.Sorted(maps.Keys(files)) {
		options := fileimport.Options{Mapping: files[name]}
		options.Type = "row"
		loader, err := fileimport.NewLoader(options)
		must(t, err)
		t.Cleanup(loader.Close)
		must(t, loader.AddFile(t.Context(), filepath.Join(dir, name)))
		must(t, loader.Events(t.Context(), &events))
	}
	return events
}

// scatter publishes the rows shuffled, and a tenth of them twice, in requests that
// go to the regions in turn. Meanwhile c is cut off, and each region is restarted.
func (m *mesh) scatter(rng *rand.Rand, rows []json.RawMessage) {
	const requests = 24
	shuffle := func() { rng.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] }) }
	shuffle()
	distinct := len(rows)
	rows = slices.Concat(rows, rows[:distinct/10])
	shuffle()
	var cursor string
	var accepted int
	for i := range requests {
		switch i {
		case 6:
			m.settled(cursor)
			m.Isolate("c")
		case 10:
			must(m.t, m.Restart("a"))
		case 13:
			must(m.t, m.Restart("c"))
		case 16:
			m.Heal()
		case 20:
			m.settled(cursor)
			must(m.t, m.Restart("b"))
		}
		receipt := m.publish(m.regions[i%3], "rows", rows[i*len(rows)/requests:(i+1)*len(rows)/requests])
		cursor, accepted = receipt.Cursor, accepted+receipt.Accepted
	}
	if accepted <= distinct || accepted >= len(rows) {
		m.t.Fatalf("%d of %d rows were accepted, %d being distinct; want both twins and duplicates", accepted, len(rows), distinct)
	}
}

// settled waits until a publish has settled in b.
func (m *mesh) settled(cursor string) {
	m.eventually(func() error {
		_, err := m.clients["b"].Read(m.t.Context(), "rows", client.Query{Settled: true, After: cursor, Limit: 1})
		return err
	})
}

func (m *mesh) wantAnswers(path string) {
	text, err := os.ReadFile(path)
	must(m.t, err)
	table, err := csv.NewReader(bytes.NewReader(text)).ReadAll()
	must(m.t, err)
	rule, header := strings.TrimSuffix(strings.TrimPrefix(filepath.Base(path), "expected-"), ".csv"), table[0]
	var want []string
	if header[0] == "left_row" {
		for _, row := range table[1:] {
			want = append(want, strings.Join(row, " "))
		}
		for _, region := range m.regions {
			matched := m.raw(region, "join."+rule, client.Query{Types: []string{"join.matched"}})
			wantIDs(m.t, rule+" in "+region, sorted(column(matched, "data.left.sourcerow", "data.right.sourcerow")), sorted(want)...)
		}
		return
	}
	for _, row := range table[1:] {
		var values []string
		for i := 3; i < len(row); i++ {
			values = append(values, fmt.Sprintf("%q:%q", header[i], row[i]))
		}
		want = append(want, fmt.Sprintf("%s [%s, %s) {%s}", row[0], row[1], row[2], strings.Join(values, ",")))
	}
	m.wantResults(rule, want...)
}
