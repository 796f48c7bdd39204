package journal

import (
	"fmt"
	"slices"
	"testing"

	"replicator/internal/journal/batch"
	"replicator/internal/journal/batch/batchtest"
	"replicator/internal/storage/disk/memdisk"
	"replicator/vclock"
)

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func TestACommitWakesItsReadersAndFewOthers(t *testing.T) {
	j := open(t, memdisk.New(1<<30), 0)
	for commit := range slices.Chunk(history(batchtest.Rand(1), 60), 3) {
		concerned := map[Query]<-chan struct{}{{}: j.ChangedFor(Query{})}
		for _, b := range commit {
			queries := []Query{{Origin: b.Origin}}
			if b.Kind != batch.Tick {
				queries = append(queries, Query{Stream: b.Stream}, Query{Origin: b.Origin, Stream: b.Stream})
			}
			for _, q := range queries {
				concerned[q] = j.ChangedFor(q)
			}
		}
		var others []<-chan struct{}
		for i := range 200 {
			name := fmt.Sprint("other", i)
			others = append(others, j.ChangedFor(Query{Stream: name}), j.ChangedFor(Query{Origin: vclock.Origin{Region: name}}))
		}
		must(t, j.Append(commit))
		for q, changed := range concerned {
			if !closed(changed) {
				t.Fatalf("a reader of %+v sleeps on", q)
			}
		}
		if asleep := len(slices.DeleteFunc(others, closed)); asleep < 300 {
			t.Fatalf("of 400 readers of other things, only %d sleep on", asleep)
		}
	}
}
