package cli

import (
	"strings"
	"testing"

	"replicator/client"
)

func TestStatusListsSourcesAndSinks(t *testing.T) {
	var out strings.Builder
	if err := printStatus(&out, client.Status{
		Sources: []client.Source{{Broker: "kafka", Topic: "in", Stream: "orders", State: "up", Accepted: 1, Duplicates: 2, Skipped: 3, DeadLetters: 4}},
		Sinks:   []client.Sink{{Broker: "pulsar", Topic: "out", Stream: "orders", State: "down", Sent: 5}},
	}); err != nil {
		t.Fatal(err)
	}
	mustContain(t, strings.Join(strings.Fields(out.String()), " "),
		"ACCEPTED DUPLICATES SKIPPED DEAD LETTERS kafka in orders up 1 2 3 4", "STATE SENT pulsar out orders down 5")
}
