package metrics_test

import (
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"replicator/client"
	"replicator/internal/node"
	"replicator/internal/node/localmesh/meshtest"
)

type lines struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *lines) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *lines) take() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	defer l.text.Reset()
	return l.text.String()
}

func TestAHealthyMeshUnderLoadLogsNothing(t *testing.T) {
	t.Parallel()
	var log lines
	regions := []string{"a", "b", "c"}
	m := meshtest.StartTuned(t, func(o *node.Options) { o.Log = slog.New(slog.NewJSONHandler(&log, nil)) }, regions...)
	at(t, m.URL("a")).apply(`
streams: {s: {freshness: 1h, conflicts: {policy: last-writer-wins}}}
windows: {w: {stream: s, tumbling: 1s, out_of_order: 0s, aggregates: {n: count}}}`)
	for _, name := range regions {
		at(t, m.URL(name)).shows(`alarms{code="link-down"} = 0`, `alarms{code="not-settling"} = 0`, `late_events_total{rule="w"} = 0`)
	}
	if start := log.take(); strings.Count(start, `"msg":"listening"`) != len(regions) {
		t.Fatalf("the start logged %s", start)
	}
	// The load lasts for some ticks and heartbeats.
	until := time.Now().Add(2500 * time.Millisecond)
	var load sync.WaitGroup
	for _, name := range regions {
		s := at(t, m.URL(name))
		load.Go(func() {
			for i := 0; time.Now().Before(until); i++ {
				s.publish("s", fmt.Sprint(name, i), "")
				receipt := s.publish("s", fmt.Sprint(name, i), "")
				must(s.Read(t.Context(), "window.w", client.Query{After: receipt.Cursor, Limit: 1}))
				s.ask("GET", "/metrics")
				s.ask("GET", "/v1/streams/s/events?cursor=mistyped")
			}
		})
	}
	load.Wait()
	at(t, m.URL("a")).shows(`unsettled_events = 0`, `settled_events_total{stream="s"} > 2`)
	if said := log.take(); said != "" {
		t.Errorf("it logged:\n%s", said)
	}
}

func TestRaftLogsItsFieldsForDebuggingOnly(t *testing.T) {
	t.Parallel()
	var log lines
	for _, m := range startCluster(t, slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))) {
		m.shows(`raft_voters = 3`, `ready = 1`)
	}
	said := log.take()
	if !strings.Contains(said, `level=DEBUG msg="election won" raft.level=info raft.term=`) {
		t.Errorf("it logged:\n%s", said)
	}
	for line := range strings.Lines(said) {
		if strings.Contains(line, "raft.level") && !strings.Contains(line, "level=DEBUG") {
			t.Errorf("it logged %s", line)
		}
	}
}
