package settle

import (
	"testing"
	"time"

	"replicator/internal/journal/batch"
	"replicator/vclock"
)

func TestAFoldRestsOnlyWhileItCanAffordToAndSomebodyGains(t *testing.T) {
	// The fold does 500 events a millisecond, and so takes a second over the backlog alone.
	const backlog, perStep = 500_000, 500
	self, peer := vclock.Origin{Region: "a"}, vclock.Origin{Region: "b"}
	head := func(o vclock.Origin, events uint64, stamp time.Duration) batch.Head {
		return batch.Head{Dot: vclock.Dot{Origin: o, Seq: events}, Events: events, Stamp: vclock.Stamp(stamp)}
	}
	for name, c := range map[string]struct {
		age time.Duration
		// own and remote are the events that arrive in a millisecond.
		own, remote uint64
		want        time.Duration
	}{
		"light publishing":       {time.Minute, 1, 0, 4 * time.Second},
		"the most that it bears": {time.Minute, 1, 60, 4 * time.Second},
		"heavy publishing":       {time.Minute, 70, 0, time.Second},
		"heavy pulling":          {time.Minute, 1, 70, time.Second},
		"no publishing":          {time.Minute, 0, 1, time.Second},
		"a recent burst":         {time.Second, 1, 0, time.Second},
	} {
		p, now := Pacer{Self: self}, time.Duration(0)
		for folded := uint64(0); folded < backlog; folded += perStep {
			began := now
			now += time.Millisecond
			ms := uint64(now.Milliseconds())
			held := batch.Heads{head(self, c.own*ms, c.age), head(peer, backlog+c.remote*ms, c.age)}
			now += p.Rest(began, now, held, batch.Heads{head(peer, folded, 0)}, batch.Heads{head(peer, folded+perStep, 0)})
		}
		// The first arrivals are counted at full speed.
		if now > c.want || now < c.want*9/10 {
			t.Errorf("with %s the backlog took %s, not about %s", name, now, c.want)
		}
	}
}
