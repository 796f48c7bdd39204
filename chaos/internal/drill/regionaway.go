package drill

import (
	"cmp"
	"context"
	"time"

	"replicator/chaos/internal/fleet"
	"replicator/client"
	"replicator/internal/base/alarm"
)

var regionAway = Drill{
	Name: "region-away", For: 5 * time.Second,
	Summary: "Frankfurt is cut off, and takes a backlog. The others settle without it, and take it back by themselves.",
	prepare: func(p *plan) {
		p.Backlog, p.Limit, p.Views = cmp.Or(p.Backlog, defaultBacklog), cmp.Or(p.Limit, 4<<20), true
		p.work.Present = true
		// A twin from the away region may have the older stamp, and must not count again.
		p.work.Twins, p.work.SingleStarts = 10, true
		// Every window would fold the whole backlog, and these two show nothing more of an absence.
		p.work.Sliding, p.work.Session = false, false
		p.unread = p.Backlog > readBackTwice
		p.work.SettledOnly = p.unread
		p.settings(fleet.SaoPaulo).LinkLimit = p.Limit
		p.settings(fleet.Virginia).LinkLimit = p.Limit
	},
	script: func(ctx context.Context, r *run) error {
		n := r.Node(fleet.Frankfurt)
		r.monitor.limit.Store(r.Limit)
		heal := r.isolate(n)
		isolatedAt := time.Now()
		last, err := r.backlogWithout(ctx, n, []*fleet.Node{n})
		if err != nil {
			return err
		}
		if err := sustain(ctx, r.For-time.Since(isolatedAt), alarm.MemberAway, r.Peers(n)...); err != nil {
			return err
		}
		heal()
		r.figure("backlog_events", "backlog", float64(r.Backlog), "events")
		if err := r.settleLate(ctx, r.Peers(n), last); err != nil {
			return err
		}
		return r.awaitReadmission(ctx, n)
	},
}

// settleLate waits until nodes have settled all that the receipts cover. Meanwhile it times their own new events, one after another.
func (r *run) settleLate(ctx context.Context, nodes []*fleet.Node, receipts []client.Receipt) error {
	start := time.Now()
	var slowest time.Duration
	var failure error
	stop := background(ctx, func(probing context.Context) {
		for failure == nil && sleep(probing, pollPeriod) == nil {
			sent := time.Now()
			failure = r.settleOne(ctx, nodes)
			slowest = max(slowest, time.Since(sent))
		}
	})
	defer stop()
	for _, n := range nodes {
		if err := r.awaitWhileSettling(ctx, func() error { return hasSettled(ctx, n, receipts) }); err != nil {
			return err
		}
	}
	r.note("the others have settled the whole backlog")
	r.figure("settle_seconds", "time to take the backlog in and settle it", time.Since(start).Seconds(), "s")
	stop()
	r.figure("slowest_settle_ms", "slowest new event to settle meanwhile", slowest.Seconds()*1000, "ms")
	return failure
}
