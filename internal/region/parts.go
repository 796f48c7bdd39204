package region

import (
	"context"
	"errors"
	"net"
	"time"

	"replicator/internal/base/clock"
	"replicator/internal/observe/freshness"
	"replicator/internal/observe/health"
)

// Part is one of the things that a region does side by side.
type Part struct {
	Name string
	// Step does a bounded piece of the work, if there is any. An error has stopped the region.
	// It is nil for a part that the simulator leaves out.
	Step func() (worked bool, err error)
	// Yields is set if Step may call Seams.Yield.
	Yields bool

	// run steps, and waits for more work, until its context ends.
	run func(context.Context) error
	// leaderOnly delays run until this node leads the region.
	leaderOnly bool
}

// parts lists all that a region does. Run gives each part a goroutine, and the simulator steps them.
func (r *Region) parts(listener net.Listener) []Part {
	return []Part{
		{Name: "links", Step: r.stepLinks, run: r.Links.Run, leaderOnly: true},
		{Name: "writer", Step: r.stepWriter, run: r.runWriter},
		{Name: "fold", Step: r.Fold.Step, run: func(ctx context.Context) error { return r.Fold.Run(ctx, r.Self) }},
		{Name: "sagas", Step: func() (bool, error) { return r.Workflow.Step(r.life) }, Yields: true, run: r.Workflow.Run},
		{Name: "salvage", Step: r.Salvage.Step, run: r.Salvage.Run, leaderOnly: true},
		{Name: "dedup", Step: r.Dir.Index.Step, run: r.Dir.Index.Run},
		{Name: "state", Step: r.Dir.State.Step, run: r.Dir.State.Run},
		{Name: "saga state", Step: r.Dir.Sagas.Step, run: r.Dir.Sagas.Run},
		{Name: "key overlay", Step: r.inOneStep(r.KeyView.CatchUp), run: r.KeyView.Run},
		{Name: "key overlay state", Step: r.Dir.KeyOverlay.Step, run: r.Dir.KeyOverlay.Run},
		{Name: "window overlay", Step: r.inOneStep(r.WindowView.CatchUp), run: r.WindowView.Run},
		{Name: "window overlay state", Step: r.Dir.WindowOverlay.Step, run: r.Dir.WindowOverlay.Run},
		{Name: "versions", Step: r.announcer.Step, run: func(ctx context.Context) error { return r.announcer.Run(ctx, r.Participant == nil) }, leaderOnly: true},
		{Name: "voter", Step: r.Voter.Step, run: r.Voter.Run, leaderOnly: true},
		{Name: "groups", Step: func() (bool, error) { return r.Groups.Step(r.life) }, Yields: true, run: r.Groups.Run, leaderOnly: true},
		{Name: "maintenance", Step: r.inOneStep(r.maintainIfDue), run: r.every(maintainEvery, r.maintainIfDue)},

		{Name: "election", run: r.awaitLead},
		{Name: "cluster", run: r.participate},
		{Name: "peers", run: func(ctx context.Context) error { return r.servePeers(ctx, listener) }},
		{Name: "brokers", run: r.Bridge.Run, leaderOnly: true},
		{Name: "webhooks", run: r.Webhooks.Run, leaderOnly: true},
		{Name: "freshness", run: r.every(freshness.ReviewEvery, r.Meter.Review)},
		{Name: "scrub", run: func(ctx context.Context) error { return health.Scrub(ctx, r.Journal, r.Clock) }},
	}
}

// run runs one part. Its failure stops the others.
func (r *Region) run(p Part) error {
	if p.leaderOnly {
		select {
		case <-r.leads:
		case <-r.life.Done():
			return nil
		}
	}
	err := p.run(r.life)
	if err == nil || errors.Is(err, errStopped) || errors.Is(err, context.Canceled) {
		return nil
	}
	r.Stop(err)
	return err
}

// Parts lets a simulator take the place of Run, and choose what happens when.
func (r *Region) Parts() (stepped []Part) {
	for _, p := range r.parts(nil) {
		if step := p.Step; step != nil {
			p.Step = func() (bool, error) { return r.step(step) }
			stepped = append(stepped, p)
		}
	}
	return stepped
}

// step steps one part, unless the region has stopped. Its failure stops the others.
func (r *Region) step(step func() (bool, error)) (worked bool, err error) {
	if r.life.Err() == nil {
		worked, err = step()
	}
	if err != nil {
		r.Stop(err)
	}
	return worked, context.Cause(r.life)
}

func (r *Region) stepLinks() (bool, error) { return r.Links.Step(), nil }

// The writer starts once the links have heard the peers' clocks, or have given up waiting for them.
func (r *Region) runWriter(ctx context.Context) error { return r.Writer.Run(ctx, r.Links.Introduced()) }

func (r *Region) stepWriter() (worked bool, err error) {
	select {
	case <-r.Links.Introduced():
		return r.Writer.Step()
	default:
		return false, nil
	}
}

// inOneStep makes a step of work that leaves nothing for the next.
func (r *Region) inOneStep(work func(context.Context) error) func() (bool, error) {
	return func() (bool, error) { return false, work(r.life) }
}

// every repeats work, with a pause after each time.
func (r *Region) every(pause time.Duration, work func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		for {
			if err := work(ctx); err != nil {
				return err
			}
			if err := clock.Sleep(ctx, r.Clock, pause); err != nil {
				return err
			}
		}
	}
}
