package scenario

import (
	"encoding/json"
	"fmt"
	"testing"

	"replicator/client"
)

func TestCappedSmallEventsForLargeSagas(t *testing.T) {
	atEachSize(t, func(t *testing.T, times int) {
		f := startCapped(t, "a", 300)
		f.apply("sagas: {checkout: {start: {stream: orders, type: placed}, abort_on: [cancelled], steps: [{name: pay, stream: work, command: charge, timeout: 1h}]}}")
		instances := 30 * times
		var aborts []json.RawMessage
		for i := range instances {
			id := fmt.Sprint("o", i)
			f.publish("a", "orders", keyedWrite(id, "placed", id, largeField(500_000)))
			for n := range 40 {
				aborts = append(aborts, keyedWrite(fmt.Sprint(id, "-", n), "cancelled", id, "{}")...)
			}
		}
		f.publish("a", "orders", aborts)
		f.eventually(func() error {
			page, err := f.clients["a"].Sagas(t.Context(), client.SagasQuery{State: "compensated"})
			must(t, err)
			return unless(len(page.Sagas) == instances, "%d instances are compensated", len(page.Sagas))
		})
	})
}
