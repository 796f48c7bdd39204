package workload

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"replicator/chaos/internal/checker"
	"replicator/internal/base/wire"
)

const readsAtOnce = 8

// Collector shows the checker the whole of one region's feeds, and its final
// state. It is for one goroutine at a time.
type Collector struct {
	w      *Workload
	judge  *checker.Checker
	region string
	feeds  []position
	// ended has the sagas that were seen to end, by id, since the region forgets them after retention.
	ended map[string]wire.Saga
}

// position is how far a feed has been read.
type position struct {
	reader *checker.Reader
	cursor string
}

// Collect gives the checker one region's final feeds and state, and the workers'
// ledger. Call it once AtRest, for each member, one after another or at once.
func (w *Workload) Collect(ctx context.Context, c *checker.Checker, region string, src Source) error {
	return w.Collector(c, region).Finish(ctx, src)
}

// Collector returns a collector that has read nothing yet.
func (w *Workload) Collector(c *checker.Checker, region string) *Collector {
	k := &Collector{w: w, judge: c, region: region, ended: map[string]wire.Saga{}}
	add := func(feed checker.Feed) { k.feeds = append(k.feeds, position{reader: c.Reader(feed)}) }
	for _, name := range w.Streams() {
		add(checker.Feed{Stream: name, Settled: true})
		if !w.opts.SettledOnly {
			add(checker.Feed{Stream: name})
		}
	}
	for _, name := range w.Derived() {
		add(checker.Feed{Stream: name, Settled: true})
	}
	if len(w.keyed) > 0 {
		add(checker.Feed{Stream: "sys.compensations", Settled: true, Home: true})
	}
	return k
}

// CatchUp reads the next page of each feed, several at once. A run with a Retention calls it
// many times within that, so it never waits for a busy feed's end while the others are trimmed.
func (k *Collector) CatchUp(ctx context.Context, src Source) error {
	var reads errgroup.Group
	reads.SetLimit(readsAtOnce)
	reads.Go(func() error { return k.noteEnded(ctx, src) })
	for i := range k.feeds {
		reads.Go(func() error {
			_, err := k.feeds[i].advance(ctx, k.region, src)
			return k.explain(k.feeds[i], err)
		})
	}
	return reads.Wait()
}

func (k *Collector) noteEnded(ctx context.Context, src Source) error {
	sagas, err := k.w.sagas(ctx, src)
	if err != nil {
		return fmt.Errorf("list the sagas of %s: %w", k.region, err)
	}
	for _, s := range sagas {
		if s.State == "completed" || s.State == "compensated" {
			k.ended[s.ID] = s
		} else {
			delete(k.ended, s.ID)
		}
	}
	return nil
}

// Finish is Collect, starting where CatchUp stopped.
func (k *Collector) Finish(ctx context.Context, src Source) error {
	for i, feed := range k.feeds {
		if err := k.feeds[i].drain(ctx, k.region, src); err != nil {
			return k.explain(feed, err)
		}
		if !feed.reader.Home {
			feed.reader.Finish()
		}
	}
	state, err := k.w.state(ctx, src)
	if err != nil {
		return fmt.Errorf("read the state of %s: %w", k.region, err)
	}
	for _, s := range state.Sagas {
		delete(k.ended, s.ID)
	}
	for _, id := range slices.Sorted(maps.Keys(k.ended)) {
		state.Sagas = append(state.Sagas, k.ended[id])
	}
	k.judge.State(k.region, state)
	k.judge.Ledger(k.w.Ledger())
	return nil
}

func (k *Collector) explain(p position, err error) error {
	if err != nil {
		return fmt.Errorf("read %s in %s: %w", p.reader.Stream, k.region, err)
	}
	return nil
}

func (p *position) drain(ctx context.Context, region string, src Source) error {
	for {
		if ended, err := p.advance(ctx, region, src); ended || err != nil {
			return err
		}
	}
}

// advance reads one page.
func (p *position) advance(ctx context.Context, region string, src Source) (ended bool, _ error) {
	read := p.reader.Begin(region)
	events, next, err := src.Read(ctx, p.reader.Feed, p.cursor)
	if err != nil {
		return false, err
	}
	read.Got(events)
	if len(events) > 0 && next == p.cursor {
		return false, fmt.Errorf("a page of %d events left the cursor where it was", len(events))
	}
	p.cursor = next
	return len(events) == 0, nil
}
