package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"replicator/client"
	"replicator/internal/cli"
	"replicator/internal/node/localmesh/meshtest"
)

const january = `Invoice for "acme", January 2025
api-calls         100050   x 0.0001   R$ 10.01
egress-gb         0.3      x 0.45     R$ 0.14
storage-gb-hours  74400.5  x 0.00017  R$ 12.65
total                                 R$ 22.80
`

func TestEveryRegionGivesTheSameInvoice(t *testing.T) {
	regions := []string{"a", "b", "c"}
	mesh, clients := meshtest.Start(t, regions...), map[string]*client.Client{}
	for _, region := range regions {
		c, err := client.New([]string{mesh.URL(region)})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(c.Close)
		clients[region] = c
	}
	replicator := func(region, line string) {
		t.Helper()
		if status := cli.Run(t.Context(), append(strings.Fields(line), "--server", mesh.URL(region)), nil, t.Output(), t.Output()); status != 0 {
			t.Fatalf("%s exited with %d", line, status)
		}
	}
	record := func(region string, at time.Time, quantity string) {
		t.Helper()
		e, err := client.Event{Source: "/test", Type: "usage.recorded", Subject: "acme", Time: at, Data: map[string]string{"usage_type": "egress-gb", "quantity": quantity}}.Encode()
		if err == nil {
			_, err = clients[region].Publish(t.Context(), "usage", []json.RawMessage{e})
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	month := time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)
	wantInvoice := func(want string, in ...string) {
		t.Helper()
		for _, region := range in {
			meshtest.Eventually(t, func() error {
				var got strings.Builder
				inv, err := readInvoice(t.Context(), clients[region], "acme", month)
				if err == nil && (inv.print(&got) != nil || got.String() != want) {
					err = fmt.Errorf("%s gives\n%swant\n%s", region, &got, want)
				}
				return err
			})
		}
	}

	const load = "publish usage usage.csv --type usage.recorded --id-column id --subject-column tenant --time-column time"
	replicator("a", "apply rules.yaml")
	mesh.Isolate("c")
	replicator("a", load)
	replicator("c", load)
	wantInvoice(strings.Replace(january, "Invoice", "DRAFT invoice", 1), "a")

	mesh.Heal()
	for _, region := range regions {
		record(region, month.AddDate(0, 1, 5), "1")
	}
	wantInvoice(january, regions...)

	record("b", month.AddDate(0, 0, 20), "0.6")
	wantInvoice(strings.NewReplacer("0.3 ", "0.9 ", "0.14", "0.41", "22.80", "23.07").Replace(january), regions...)
	replicator("c", "explain invoice acme egress-gb 2025-01-01T03:00:00Z")
	replicator("c", "explain meters acme egress-gb 2025-01-09T14:00:00Z")

	if _, err := readInvoice(t.Context(), clients["a"], "acm", month); err == nil {
		t.Error("a tenant with no usage got an invoice")
	}
}
