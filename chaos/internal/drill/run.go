package drill

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"replicator/chaos/internal/checker"
	"replicator/chaos/internal/fleet"
	"replicator/chaos/internal/report"
	"replicator/chaos/internal/workload"
	"replicator/client"
	"replicator/internal/base/wire"
)

const (
	// grace is how long status may overlook a fault: the 5 s in which a silent link is noticed, and a margin.
	grace = 8 * time.Second
	// waitLimit is how long a drill waits for what should come at once.
	waitLimit = 30 * time.Second
	// warmUp is the calm before the script, and coolDown the load after it.
	warmUp, coolDown = time.Second, time.Second
)

// run is one execution of a drill.
type run struct {
	plan
	*fleet.Fleet
	*log
	load    *workload.Workload
	judge   *checker.Checker
	traffic *traffic
	monitor *monitor
	// collectors has one for each region.
	collectors map[string]*workload.Collector
	// rand is for the script alone, so that its choices follow from the seed.
	rand *rand.Rand
	// transitions counts how often each node was taken down or brought back, so it is odd while that node is down.
	transitions map[*fleet.Node]*atomic.Uint64
}

// violation is a broken promise after which a script cannot go on.
type violation struct {
	promise checker.Promise
	error
}

func (d Drill) execute(ctx context.Context, p plan, network fleet.Network) (_ *report.Report, err error) {
	f, err := fleet.Start(ctx, fleet.Options{Executable: p.Executable, Dir: p.Dir, Net: network, Nodes: p.nodes})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	r := &run{plan: p, Fleet: f, load: workload.New(p.work), rand: rand.New(rand.NewPCG(p.Seed, 3))}
	r.transitions = map[*fleet.Node]*atomic.Uint64{}
	for _, n := range f.Nodes {
		r.transitions[n] = new(atomic.Uint64)
	}
	config := r.load.Config()
	config.Grace = grace
	config.Views, config.Leases = p.Views, p.Views
	r.judge = checker.New(config)
	r.collectors = map[string]*workload.Collector{}
	for _, region := range p.work.Regions {
		r.collectors[region] = r.load.Collector(r.judge, region)
	}
	if err := r.applyRules(ctx); err != nil {
		return nil, fmt.Errorf("prepare the mesh: %w", err)
	}
	r.log = newLog(d, p.Options)
	r.traffic = newTraffic(r)
	r.monitor = newMonitor(r)

	err = r.play(ctx, d.script)
	if err == nil {
		err = r.collect(ctx)
	}
	if v, ok := errors.AsType[violation](err); ok {
		r.judge.Report(v.promise, "%v", v.error)
	} else if exit, ok := errors.AsType[*fleet.Exit](err); ok {
		r.judge.Stopped(r.Node(exit.Node).Region, exit.Output)
		r.judge.Report(checker.Available, "%v", exit)
	} else if err != nil {
		return nil, err
	}
	return r.conclude(r.judge.Verdicts()), nil
}

func (r *run) rules() []byte {
	if !r.Views {
		return r.load.Rules()
	}
	return fmt.Appendf(r.load.Rules(), "suspend_after: %s\n", suspendAfter)
}

func (r *run) applyRules(ctx context.Context) error {
	if err := r.awaitClusters(ctx); err != nil {
		return err
	}
	if _, err := r.Nodes[0].Client.ApplyRules(ctx, r.rules(), client.ApplyOptions{}); err != nil {
		return err
	}
	return await(ctx, waitLimit, func() error {
		for _, n := range r.Nodes {
			rules, rulesErr := n.Client.Rules(ctx)
			status, err := n.Client.Status(ctx)
			if err := errors.Join(rulesErr, err); err != nil {
				return err
			}
			if rules.Version == 0 || len(status.Computing) > 0 || slices.ContainsFunc(status.Peers, func(p client.Peer) bool { return p.State != wire.PeerUp }) {
				return fmt.Errorf("%s lacks the rules or a link", n.Name)
			}
		}
		return nil
	})
}

// play runs the script under load, and returns once the mesh is at rest.
func (r *run) play(ctx context.Context, script func(context.Context, *run) error) error {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	stopMonitor := background(ctx, func(ctx context.Context) { r.monitor.watch(ctx, abort) })
	stopClients := background(ctx, r.traffic.clients(ctx)...)
	stopPublishers := background(ctx, r.traffic.publishers(ctx)...)
	defer func() {
		stopPublishers()
		stopClients()
		stopMonitor()
		r.monitor.finish()
	}()

	r.note("the mesh is up, and every region takes publishes")
	err := sleep(ctx, warmUp)
	if err == nil {
		err = script(ctx, r)
	}
	if err == nil {
		err = sleep(ctx, coolDown)
	}
	if err == nil {
		stopPublishers()
		r.note("the load ends")
		err = r.awaitRest(ctx)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (r *run) awaitRest(ctx context.Context) error {
	var sources []workload.Source
	for _, n := range r.Nodes {
		sources = append(sources, source{n.Client})
	}
	if err := r.awaitWhileSettling(ctx, func() error { return r.load.AtRest(ctx, sources...) }); err != nil {
		return err
	}
	r.note("all has settled, every window has closed, and every saga has ended")
	return nil
}

// awaitWhileSettling waits for condition. A backlog may be of any size, so it gives
// up only when the slowest node has settled nothing for a while.
func (r *run) awaitWhileSettling(ctx context.Context, condition func() error) error {
	for {
		before := r.monitor.settled.Load()
		err := await(ctx, 2*waitLimit, condition)
		if err == nil {
			return nil
		}
		if ctx.Err() != nil || r.monitor.settled.Load() <= before {
			return violation{checker.Convergent, fmt.Errorf("the healed mesh has stopped settling: %w", err)}
		}
	}
}

func (r *run) collect(ctx context.Context) error {
	r.progress("reading every event and result back from every region")
	group, ctx := errgroup.WithContext(ctx)
	for _, region := range r.work.Regions {
		n := r.Nodes[slices.IndexFunc(r.Nodes, func(n *fleet.Node) bool { return n.Region == region })]
		group.Go(func() error { return r.collectors[region].Finish(ctx, source{n.Client}) })
	}
	if err := group.Wait(); err != nil {
		return violation{checker.Available, err}
	}
	return nil
}
