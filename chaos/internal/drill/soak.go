package drill

import (
	"context"
	"slices"
	"time"

	"replicator/chaos/internal/fleet"
	"replicator/chaos/internal/workload"
	"replicator/internal/base/units"
)

// soakRetention outlasts the longest fault and a collectPeriod, with room for a busy machine.
const soakRetention = time.Minute

var soak = Drill{
	Name: "soak", For: 30 * time.Minute,
	Summary: "Every kind of load and fault goes on under a short retention. Memory, goroutines, files and disk must level off.",
	prepare: func(p *plan) {
		w := &p.work
		w.Retention, w.SettledOnly = soakRetention, true
		w.Window, w.StepTimeout, w.Padding = 5*time.Second, 3*time.Second, 80
		// Open conflicts are kept until a person decides them, so the load makes none.
		w.Policies = slices.DeleteFunc(workload.Policies(), func(policy string) bool { return policy == "manual" })
		w.Twins, w.SingleStarts = 10, true
		p.poll, p.most = 500*time.Millisecond, 24
		for _, m := range p.nodes {
			p.pace[m.Name] = 150 * time.Millisecond
		}
	},
	script: func(ctx context.Context, r *run) error {
		r.note("retention is %s, and %s is never restarted", units.FormatDuration(r.work.Retention), fleet.SaoPaulo)
		g := newGauges(r)
		stop := background(ctx, append(r.visitors(), g.watch)...)
		defer stop()
		for round, end := 0, time.Now().Add(r.For); time.Now().Before(end); round++ {
			if err := r.trouble(ctx, round); err != nil {
				return err
			}
			if err := sleep(ctx, min(time.Until(end), r.spell(8*time.Second, 14*time.Second))); err != nil {
				return err
			}
		}
		stop()
		g.judge()
		return nil
	},
}

// trouble breaks something and mends it. The kinds come in turn, so that every part of a run has the same mix.
func (r *run) trouble(ctx context.Context, round int) error {
	a := r.anyNode(r.Nodes)
	b := r.anyNode(r.Peers(a))
	var heal func()
	switch round % 5 {
	case 0:
		heal = r.isolate(a)
	case 1:
		return r.crash(ctx, r.Node(fleet.Frankfurt), r.spell(time.Second, 4*time.Second))
	case 2:
		return r.flap(ctx, 5*time.Second)
	case 3:
		heal = r.sever("the link between "+a.Name+" and "+b.Name+" is silent", r.Net.Blackhole, a, b)
	case 4:
		return r.crash(ctx, r.Node(fleet.Virginia), r.spell(100*time.Millisecond, time.Second))
	}
	defer heal()
	return sleep(ctx, r.spell(6*time.Second, 10*time.Second))
}
