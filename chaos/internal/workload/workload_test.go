package workload_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"replicator/chaos/internal/checker"

	"replicator/chaos/internal/workload"
	"replicator/internal/event"
)

func TestASeedFixesTheRulesAndTheEvents(t *testing.T) {
	run := func(seed uint64) []byte {
		regions := []string{"a", "b"}
		opts := workload.Vary(seed, regions)
		opts.Padding = int(seed)
		w := workload.New(opts)
		all := w.Rules()
		for i := range 50 {
			p := w.Next(regions[i%2], time.Unix(int64(1e9+i), 0), 5)
			for _, e := range w.Events(p) {
				if _, err := event.Parse(e); err != nil {
					t.Fatalf("seed %d: %s: %v", seed, e, err)
				}
			}
			all = append(all, w.Body(p)...)
		}
		return all
	}
	for seed := range uint64(20) {
		if !bytes.Equal(run(seed), run(seed)) || bytes.Equal(run(seed), run(seed+1)) {
			t.Errorf("seed %d does not fix a run of its own", seed)
		}
	}
}

func TestWorkersActOnceInAnyOrder(t *testing.T) {
	w := workload.New(workload.Options{Regions: []string{"a"}, Saga: true})
	for _, step := range []struct {
		id, kind, order, answer string
		inEffect                int
	}{
		{"c1", "charge", "o1", "done", 1},
		{"c1", "charge", "o1", "done", 1},
		{"c2", "charge", "o1", "done", 1},
		{"u1", "refund", "o1", "done", 0},
		{"u2", "refund", "o2", "done", 0},
		{"c3", "charge", "o2", "failed", 0},
	} {
		command := fmt.Sprintf(`{"id":%q,"type":"payment.%s","subject":%q,"data":{"key":%[3]q,"command_key":%[3]q}}`, step.id, step.kind, step.order)
		p, ok := w.Handle("a", []byte(command), time.Unix(1e9, 0))
		if got := string(w.Body(p)); !ok || !strings.Contains(got, step.kind+"."+step.answer) || !strings.Contains(got, `"causationid":"`+step.id) {
			t.Errorf("%+v: the answer is %s", step, got)
		}
		ledger := slices.DeleteFunc(w.Ledger(), func(o checker.Order) bool { return len(o.InEffect) == 0 })
		if len(ledger) != step.inEffect || len(ledger) > 0 && len(ledger[0].InEffect) != 1 {
			t.Errorf("%+v: the ledger is %v", step, ledger)
		}
	}
}
