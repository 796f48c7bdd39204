package ingest

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/google/uuid"

	"replicator/internal/base/alarm"
	"replicator/internal/base/clock"
	"replicator/internal/base/member"
	"replicator/internal/base/problem"
	"replicator/internal/config"
	"replicator/internal/datadir"
	"replicator/internal/event"
	"replicator/internal/journal/batch"
	"replicator/internal/journal/skew"
	"replicator/internal/storage/disk/memdisk"
	"replicator/vclock"
)

var noRules = new(Growths)

func newTestWriter(t *testing.T, now clock.Clock) *Writer {
	t.Helper()
	dir, err := datadir.Open(config.Region{Name: "a", DataDir: t.TempDir()}, memdisk.New(1<<30), rand.Uint64, datadir.Tuning{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = dir.Close() })
	alarms := alarm.NewBoard(now, slog.New(slog.DiscardHandler))
	w, err := NewWriter(Options{
		Self: dir.Self, Journal: dir.Journal, Index: dir.Index, Space: dir.Space, VolumeFree: dir.VolumeFree,
		Growths: func() *Growths { return noRules }, Paused: func() bool { return false },
		Clock: now, Time: skew.NewGuard("a", time.Minute, now, alarms), Alarms: alarms, Settled: dir.Journal.Heads,
		Members: func() member.Set { return dir.Checkpoint.Roster.Members },
		Stored:  func([]*batch.Batch) error { return nil },
		Expiry:  func(s vclock.Stamp) vclock.Stamp { return s.Add(time.Hour) },
		Dropped: func([]vclock.Place) (none batch.Set, _ error) { return none, nil },
	})
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func TestEachConditionOnAKeySeesTheWritesBeforeIt(t *testing.T) {
	const writers = 5
	for _, room := range []uint64{1, 3, writers} {
		w := newTestWriter(t, clock.System())
		cond := &Condition{Key: "k", Check: func() error {
			if held, _ := w.opts.Journal.Heads().Totals(); held >= room {
				return problem.New(problem.Precondition, "no room")
			}
			return nil
		}}
		requests := make([]*request, writers)
		for i := range requests {
			e, err := event.Parse(fmt.Appendf(nil, `{"specversion":"1.0","id":"%d","source":"test","type":"test","subject":"k"}`, i))
			if err != nil {
				t.Fatal(err)
			}
			requests[i] = &request{stream: "s", events: []event.Event{e}, ids: []uuid.UUID{e.Identity()}, size: len(e.Raw), cond: cond, done: make(chan struct{})}
			if err := w.queue.add(requests[i]); err != nil {
				t.Fatal(err)
			}
		}
		// Those that fail need no commit each: one turns them all away.
		for range room + 1 {
			if _, err := w.Step(); err != nil {
				t.Fatal(err)
			}
		}
		for i, r := range requests {
			select {
			case <-r.done:
			default:
				t.Fatalf("with room for %d, writer %d has no answer", room, i)
			}
			stored, refused := r.err == nil && r.result.Accepted == 1, r.err != nil && problem.KindOf(r.err) == problem.Precondition
			if fits := uint64(i) < room; stored != fits || refused == fits {
				t.Errorf("with room for %d, writer %d got %+v, %v", room, i, r.result, r.err)
			}
		}
		if w.queue.localBytes != 0 {
			t.Errorf("the empty queue counts %d bytes", w.queue.localBytes)
		}
	}
}
