package drill

import (
	"context"
	"fmt"
	"slices"
	"time"

	"replicator/chaos/internal/checker"
	"replicator/chaos/internal/fleet"
	"replicator/client"
	"replicator/internal/base/alarm"
)

// declare tells the checker of faults, and shades them in the report, until end is called.
func (r *run) declare(label string, faults ...checker.Fault) (end func()) {
	endShade := r.shade(label)
	var ends []func(time.Time)
	for _, f := range faults {
		ends = append(ends, r.judge.Fault(f, time.Now()))
	}
	return func() {
		for _, end := range ends {
			end(time.Now())
		}
		endShade()
	}
}

// sever applies a fault of the network, such as Net.Partition, between n and each of peers.
func (r *run) sever(label string, how func(a, b string), n *fleet.Node, peers ...*fleet.Node) (heal func()) {
	var faults []checker.Fault
	for _, peer := range peers {
		how(n.Name, peer.Name)
		faults = append(faults, cannotPull(n, peer), cannotPull(peer, n))
	}
	end := r.declare(label, faults...)
	return func() {
		end()
		for _, peer := range peers {
			r.Net.Heal(n.Name, peer.Name)
		}
	}
}

// isolate partitions n from all other regions.
func (r *run) isolate(n *fleet.Node) (heal func()) {
	reconnect := r.sever(n.Name+" is cut off", r.Net.Partition, n, r.Peers(n)...)
	return func() {
		reconnect()
		r.note("%s can be reached again", n.Name)
	}
}

func cannotPull(n, from *fleet.Node) checker.Fault {
	return checker.Fault{Kind: checker.LinkDown, Region: n.Region, Peer: from.Region}
}

// takeDown tells the checker that n is down on purpose, until restart has started it. The caller stops or kills it.
func (r *run) takeDown(label string, n *fleet.Node) (restart func(context.Context) error) {
	r.transitions[n].Add(1)
	end := r.declare(label, checker.Fault{Kind: checker.Down, Region: n.Region})
	return func(ctx context.Context) error {
		if err := n.Start(ctx); err != nil {
			return err
		}
		end()
		r.transitions[n].Add(1)
		return nil
	}
}

// meantToRun returns a function that reports whether n was meant to run from now until its call.
func (r *run) meantToRun(n *fleet.Node) (throughout func() bool) {
	before := r.transitions[n].Load()
	return func() bool { return before%2 == 0 && r.transitions[n].Load() == before }
}

// sustain lets a fault last for d, and until each of nodes has raised an alarm for it.
func sustain(ctx context.Context, d time.Duration, code alarm.Code, nodes ...*fleet.Node) error {
	until := time.Now().Add(d)
	for _, n := range nodes {
		err := expect(ctx, checker.Loud, func() error {
			status, err := n.Client.Status(ctx)
			if err == nil && !slices.ContainsFunc(status.Alarms, func(a client.Alarm) bool { return a.Code == string(code) }) {
				err = fmt.Errorf("%s has not raised %s", n.Name, code)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return sleep(ctx, time.Until(until))
}

// anyNode picks one of nodes by the seed.
func (r *run) anyNode(nodes []*fleet.Node) *fleet.Node { return nodes[r.rand.IntN(len(nodes))] }

// anyDuration picks a duration by the seed.
func (r *run) anyDuration(least, most time.Duration) time.Duration {
	return least + time.Duration(r.rand.Int64N(int64(most-least)))
}

// crash kills n, and starts it again once it has been dead for a while.
func (r *run) crash(ctx context.Context, n *fleet.Node, dead time.Duration) error {
	restart := r.takeDown(n.Name+" is killed", n)
	n.Kill()
	if err := sleep(ctx, dead); err != nil {
		return err
	}
	return restart(ctx)
}
