package windows_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"replicator/internal/fold/windows"
	"replicator/internal/journal/batch"
	"replicator/internal/rules"
)

// BenchmarkSummarize takes batches of 1,000 events over 10,000 keys, so that nearly every event is a record.
func BenchmarkSummarize(b *testing.B) {
	parsed, err := rules.Parse("rules.yaml", []byte("windows: {w: {stream: usage, tumbling: 1m, aggregates: {events: count, quantity: sum(data.quantity)}}}"), rules.Options{})
	if err != nil {
		b.Fatal(err)
	}
	chance, events := rand.New(rand.NewPCG(1, 0)), make([][]byte, 1000)
	for i := range events {
		events[i] = fmt.Appendf(nil, `{"specversion":"1.0","id":"%036d","source":"lima","type":"usage","subject":"u%04d","time":"2026-03-01T12:00:00Z",`+
			`"data":{"tenant":"t%03d","quantity":%d,"ref":"%060d"}}`, i, chance.IntN(10_000), chance.IntN(1000), chance.IntN(1000), i)
	}
	var z windows.Summarizer
	for b.Loop() {
		z.Summarize(parsed.Windows["w"], 2, &batch.Batch{}, events, nil, func(string, []byte, []byte) {})
	}
}
