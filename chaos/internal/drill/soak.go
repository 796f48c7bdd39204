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
		w.Retention = soakRetention
		w.SettledOnly = true
		w.Window, w.StepTimeout = 5*time.Second, 3*time.Second
		w.Padding = 80
		// Open conflicts are kept until a person decides them, so the load makes none.
		w.Policies = slices.DeleteFunc(workload.Policies(), func(policy string) bool { return policy == "manual" })
		w.Twins, w.SingleStarts = 10, true
		p.poll = 500 * time.Millisecond
		p.most = 24
		for _, n := range p.nodes {
			p.pace[n.Name] = 150 * time.Millisecond
		}
	},
	script: func(ctx context.Context, r *run) error {
		r.note("retention is %s, and %s is never restarted", units.FormatDuration(r.work.Retention), fleet.SaoPaulo)
		g := newGauges(r)
		stop := background(ctx, append(r.visitors(), g.watch)...)
		defer stop()
		for round, end := 0, time.Now().Add(r.For); time.Now().Before(end); round++ {
			if err := r.injectFault(ctx, round); err != nil {
				return err
			}
			if err := sleep(ctx, min(time.Until(end), r.anyDuration(8*time.Second, 14*time.Second))); err != nil {
				return err
			}
		}
		stop()
		g.judge()
		return nil
	},
}

// injectFault breaks something and heals it. The kinds come in turn, so that every part of a run has the same mix.
func (r *run) injectFault(ctx context.Context, round int) error {
	a := r.anyNode(r.Nodes)
	b := r.anyNode(r.Peers(a))
	var heal func()
	switch round % 5 {
	case 0:
		heal = r.isolate(a)
	case 1:
		return r.crash(ctx, r.Node(fleet.Frankfurt), r.anyDuration(time.Second, 4*time.Second))
	case 2:
		return r.flap(ctx, 5*time.Second)
	case 3:
		heal = r.sever("the link between "+a.Name+" and "+b.Name+" is silent", r.Net.Blackhole, a, b)
	case 4:
		return r.crash(ctx, r.Node(fleet.Virginia), r.anyDuration(100*time.Millisecond, time.Second))
	}
	defer heal()
	return sleep(ctx, r.anyDuration(6*time.Second, 10*time.Second))
}
