package links

import (
	"log/slog"
	"testing"
	"time"

	"replicator/internal/base/alarm"
	"replicator/internal/base/clock"
	"replicator/internal/base/member"
	"replicator/internal/journal/batch"
	"replicator/internal/journal/ingest"
	"replicator/internal/journal/skew"
	"replicator/internal/mesh/membership"
	"replicator/internal/test/foldtest"
	"replicator/transport"
)

func TestOnlyATickMayComeBeforeWhatHasSettled(t *testing.T) {
	h := foldtest.NewHistory(t, 1)
	r := foldtest.NewReplica(t, h.Members)
	added := h.Control(0, membership.Topic, membership.Record{Addition: &membership.Addition{Region: "late"}}.Encode())
	r.Take(added)
	r.Drain()
	now, late := clock.System(), member.Member{Region: "late", Epoch: 1}.Origin(1)
	opts := &Options{
		Self: added.Origin, Journal: r.Journal, Fold: r.Fold, Writer: new(ingest.Writer), MaxSkew: 100 * 365 * 24 * time.Hour,
		Time: skew.NewGuard("r0", time.Minute, now, alarm.NewBoard(now, slog.New(slog.DiscardHandler))),
	}
	for _, d := range []batch.Draft{{Kind: batch.Tick}, {Kind: batch.Control, Stream: "$any"}} {
		b, err := batch.Build(d, batch.Author{Origin: late}, added.Stamp-1)
		if err != nil {
			t.Fatal(err)
		}
		got, _, err := newGate(opts).offer("late", b, b.Sum(), false)
		if isTick := d.Kind == batch.Tick; isTick && (got != taken || err != nil) || !isTick && !transport.Refused(err) {
			t.Errorf("an early batch of kind %d gave outcome %d and %v", d.Kind, got, err)
		}
	}
}
