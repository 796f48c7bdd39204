package replay_test

import (
	"path/filepath"
	"testing"
	"time"

	"replicator/internal/fold/replay"
	"replicator/internal/mesh/sources"
	"replicator/internal/rules"
	"replicator/internal/test/foldtest"
)

func TestABacklogIsNotLateWhileItsSourceIsBehind(t *testing.T) {
	h := foldtest.NewHistory(t, 2)
	proposed, err := rules.Parse("rules", []byte("windows: {w: {stream: s, tumbling: 1m, idle_after: 1s, lateness: 1s, aggregates: {n: count}}}"), rules.Options{Members: h.Members})
	must(t, err)
	r := foldtest.NewReplica(t, h.Members)
	runner, err := replay.New(replay.Options{
		Dir: filepath.Join(t.TempDir(), "replay"), Journal: r.Journal, Fold: r.Fold, Space: func() (int64, int64, error) { return 1 << 40, 1 << 40, nil },
	})
	must(t, err)
	for minute, id := range []string{"first", "backlog"} {
		h.Publish(1, "s", at(minute, id, "t", "k", "1"))
		h.Advance(time.Hour)
	}
	for late, lease := range []sources.Frontier{{"s": 0}, {}} {
		h.Control(1, sources.Topic, lease.Encode())
		h.Settle()
		r.Take(h.Batches...)
		r.Drain()
		answer, err := runner.Run(t.Context(), proposed, 10)
		must(t, err)
		if got := answer.Rules[0].Proposed.Late; got != uint64(late) {
			t.Errorf("under the lease %v, %d events are late; want %d", lease, got, late)
		}
	}
}
