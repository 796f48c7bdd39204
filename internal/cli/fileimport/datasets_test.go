package fileimport

import (
	"encoding/csv"
	"encoding/json"
	"math/big"
	"os"
	"strconv"
	"testing"
	"time"

	"replicator/internal/event/rows"
	"replicator/internal/test/testenv"
)

// Each data set is counted by subject and window, and compared with answers
// that another program computed.
func TestPublicDataSets(t *testing.T) {
	for _, c := range []struct {
		file, expected string
		mapping        rows.Mapping
		window         time.Duration
		rows           int
		factors        []string // the sum is of their product
		sum            string
	}{
		{"azure-llm/conv.csv", "azure-llm/expected-minute.csv", rows.Mapping{Subject: "conv", TimeColumn: "timestamp"}, time.Minute, 19366, []string{"GeneratedTokens"}, "4088665"},
		{"azure-llm/code.csv", "azure-llm/expected-minute.csv", rows.Mapping{Subject: "code", TimeColumn: "timestamp"}, time.Minute, 8819, []string{"GeneratedTokens"}, "245896"},
		{"out-of-order/d-1.csv", "out-of-order/expected-10s.csv", rows.Mapping{SubjectColumn: "S.Device.ID", TimeColumn: "S.Client.Detection.Time", IDColumns: []string{"s device id", "s message id"}}, 10 * time.Second, 9600, []string{"S.Http.Content.Length"}, "2563920"},
		{"focus/focus_sample.csv", "focus/expected-daily.csv", rows.Mapping{SubjectColumn: "provider name", TimeColumn: "ChargePeriodStart", IDColumns: []string{"id"}}, 24 * time.Hour, 1000, []string{"BilledCost"}, "20.52022672899"},
		{"online-retail/2010-12.csv", "online-retail/expected-daily.csv", rows.Mapping{SubjectColumn: "country", TimeColumn: "invoice_date"}, 24 * time.Hour, 42481, []string{"Quantity", "UnitPrice"}, "748957.02"},
	} {
		t.Run(c.file, func(t *testing.T) {
			t.Parallel()
			events, _, err := loadFrom(openShared(t, c.file), Options{Mapping: c.mapping})
			if err != nil {
				t.Fatal(err)
			}
			sum, ids, counts := new(big.Rat), map[string]bool{}, map[[2]string]int{}
			for i, e := range events {
				var data map[string]string
				at, err := time.Parse(time.RFC3339, e.Time)
				if err != nil || json.Unmarshal(e.Data, &data) != nil || e.SourceRow != i+1 {
					t.Fatalf("row %d is %s", i+1, e.raw)
				}
				product := big.NewRat(1, 1)
				for _, name := range c.factors {
					factor, ok := new(big.Rat).SetString(data[name])
					if !ok {
						t.Fatalf("no number %s in %s", name, e.raw)
					}
					product.Mul(product, factor)
				}
				sum.Add(sum, product)
				ids[e.ID] = true
				counts[[2]string{e.Subject, at.Truncate(c.window).Format(time.RFC3339)}]++
			}
			if want, _ := new(big.Rat).SetString(c.sum); len(events) != c.rows || len(ids) != c.rows || sum.Cmp(want) != 0 {
				t.Errorf("%d events, %d ids, sum %s; want %d and %s", len(events), len(ids), sum.FloatString(11), c.rows, c.sum)
			}
			windows, err := csv.NewReader(openShared(t, c.expected)).ReadAll()
			if err != nil {
				t.Fatal(err)
			}
			for _, w := range windows[1:] {
				if got := strconv.Itoa(counts[[2]string(w[:2])]); got != w[3] && (c.mapping.Subject == "" || c.mapping.Subject == w[0]) {
					t.Errorf("%s at %s has %s events, want %s", w[0], w[1], got, w[3])
				}
			}
		})
	}
}

func openShared(t *testing.T, name string) *os.File {
	f, err := os.Open(testenv.Shared(t, "data/"+name))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = f.Close() })
	return f
}
