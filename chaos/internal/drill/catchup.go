package drill

import (
	"context"
	"fmt"
	"slices"
	"time"

	"replicator/chaos/internal/checker"
	"replicator/chaos/internal/fleet"
	"replicator/chaos/internal/workload"
	"replicator/client"
	"replicator/internal/base/units"
)

// A link runs at its limit from rampUp seconds after its start or a change of limit, until
// rampDown seconds before the end, when the last bytes are already in its flow-control window.
const rampUp, rampDown = 2.0, 1.0

// stretch is the part of a catch-up under one limit.
type stretch struct {
	// name and label tell its figures from those of another stretch.
	name, label string
	limit       int64
	// pulled has the readings of each link.
	pulled map[string][]reading
}

// catchUp measures n from the first byte that it pulls until it has settled all
// that the receipts cover, and returns the latencies of its publishes in that time.
func (r *run) catchUp(ctx context.Context, n *fleet.Node, receipts []client.Receipt) (histogram, error) {
	before := r.pulledBy(n)
	err := expect(ctx, checker.Durable, func() error {
		if r.pulledBy(n) == before {
			return fmt.Errorf("%s has not connected to a peer", n.Name)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	r.note("%s begins to catch up", n.Name)
	latencies, start := r.traffic.latencies[n.Name], r.now()
	latencies.takePhase()
	done := make(chan struct{})
	defer background(ctx, func(ctx context.Context) {
		defer close(done)
		for _, receipt := range receipts {
			for holds(ctx, n, receipt) != nil && sleep(ctx, pollPeriod) == nil {
			}
		}
	})()
	stretches, err := r.followCatchUp(ctx, n, done)
	if err != nil {
		return nil, err
	}
	r.note("%s holds the whole backlog", n.Name)
	r.figure("catch_up_seconds", "time to catch up", r.now()-start, "s")
	// Folding the backlog is as much of the storm as pulling it.
	if err := r.awaitWhileSettling(ctx, func() error { return hasSettled(ctx, n, receipts) }); err != nil {
		return nil, err
	}
	r.note("%s has settled the whole backlog", n.Name)
	r.figure("settle_seconds", "time to catch up and settle", r.now()-start, "s")
	for _, s := range stretches {
		r.judgeRate(n, s)
	}
	return latencies.takePhase(), nil
}

func hasSettled(ctx context.Context, n *fleet.Node, receipts []client.Receipt) error {
	for _, receipt := range receipts {
		if _, err := n.Client.Read(ctx, workload.Stream, client.Query{After: receipt.Cursor, Settled: true, Limit: 1}); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) pulledBy(n *fleet.Node) (bytes uint64) {
	r.Between(n, func(a, b string) { bytes += r.Net.Downloaded(a, b) })
	return bytes
}

// followCatchUp reads the proxy's counts until done, and changes the limit halfway if that is asked for.
func (r *run) followCatchUp(ctx context.Context, n *fleet.Node, done <-chan struct{}) ([]stretch, error) {
	stretches := []stretch{{limit: r.Limit, pulled: map[string][]reading{}}}
	var mostLag, lastLag uint64
	for gained, over := time.Now(), false; ; {
		pulled := stretches[len(stretches)-1].pulled
		r.Between(n, func(a, b string) { pulled[b] = append(pulled[b], reading{r.now(), r.Net.Downloaded(a, b)}) })
		if over {
			return stretches, context.Cause(ctx)
		}
		status, err := n.Client.Status(ctx)
		if err != nil {
			return nil, violation{checker.Available, err}
		}
		var lag uint64
		for _, p := range status.Peers {
			lag += p.LagEvents
		}
		if lag < lastLag {
			gained = time.Now()
		} else if time.Since(gained) > 2*waitLimit {
			return nil, violation{checker.Durable, fmt.Errorf("%s lacks %d events, and has not gained for %s", n.Name, lag, units.FormatDuration(2*waitLimit))}
		}
		mostLag, lastLag = max(mostLag, lag), lag
		if r.NewLimit > 0 && len(stretches) == 1 && lag < mostLag/2 {
			n.Settings.LinkLimit = r.NewLimit
			if err := n.Reload(); err != nil {
				return nil, err
			}
			r.monitor.limit.Store(r.NewLimit)
			r.note("SIGHUP changes the limit of %s to %s a second", n.Name, units.FormatSize(r.NewLimit))
			stretches = append(stretches, stretch{"new_", " after SIGHUP", r.NewLimit, map[string][]reading{}})
		}
		select {
		case <-done:
			over = true
		case <-time.After(samplePeriod):
		}
	}
}

// steady returns the ends of the time in which a link should run at its limit.
// If less than a second is left of that, it returns the ends of all the readings.
func steady(readings []reading) (from, to reading, ok bool) {
	first, last := readings[0], readings[len(readings)-1]
	inner := slices.DeleteFunc(slices.Clone(readings), func(x reading) bool { return x.at < first.at+rampUp || x.at > last.at-rampDown })
	if len(inner) == 0 || inner[len(inner)-1].at-inner[0].at < 1 {
		return first, last, false
	}
	return inner[0], inner[len(inner)-1], true
}

// excessive allows a tenth over the limit, plus the burst of 1.5 s that a full token bucket and flow-control window hold.
func excessive(from, to reading, limit int64) bool {
	return float64(to.bytes-from.bytes) > float64(limit)*(1.1*(to.at-from.at)+1.5)
}

func (r *run) judgeRate(n *fleet.Node, s stretch) {
	if s.limit > 0 {
		r.figure(s.name+"link_limit_kib_per_sec", "link limit"+s.label, float64(s.limit)/1024, "KiB/s")
	}
	for _, peer := range r.Peers(n) {
		from, to, isSteady := steady(s.pulled[peer.Name])
		rate := to.rateSince(from)
		r.figure(s.name+"link_kib_per_sec."+peer.Name, "link from "+peer.Name+s.label, rate/1024, "KiB/s")
		if s.limit <= 0 {
			continue
		}
		if !isSteady {
			r.note("the link from %s%s had no time to reach a steady rate; a larger --backlog shows it against its limit", peer.Name, s.label)
			continue
		}
		r.figure(s.name+"link_percent_of_limit."+peer.Name, "link from "+peer.Name+s.label+", of its limit", 100*rate/float64(s.limit), "%")
		if excessive(from, to, s.limit) {
			r.judge.Report(checker.Bounded, "%s pulled %s a second from %s for %.1f s, and the limit is %s",
				n.Name, units.FormatSize(int64(rate)), peer.Name, to.at-from.at, units.FormatSize(s.limit))
		}
	}
}
