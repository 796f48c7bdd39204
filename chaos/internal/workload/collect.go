package workload

import (
	"context"
	"fmt"
	"maps"

	"replicator/chaos/internal/checker"
	"replicator/internal/base/wire"
)

// Source is the API of one region. No call waits for anything. An empty cursor or page is the first.
type Source interface {
	// Read returns the next page of a feed, and the cursor after it.
	Read(ctx context.Context, feed checker.Feed, cursor string) (events [][]byte, next string, err error)
	Status(ctx context.Context) (wire.Status, error)
	Digest(ctx context.Context) (wire.Digest, error)
	Digests(ctx context.Context) (wire.Digests, error)
	Keys(ctx context.Context, stream, page string) (wire.Keys, error)
	Windows(ctx context.Context, name, page string) (wire.Windows, error)
	// Sagas lists the instances of all sagas, in all states.
	Sagas(ctx context.Context, page string) (wire.Sagas, error)
}

// AtRest returns nil once the members have nothing left to do: all has settled,
// every window has closed, and every saga has ended or is stuck. Otherwise it
// says what is still to come. That takes about three times Options.Window after
// the last publish. It does not ask whether the members agree.
func (w *Workload) AtRest(ctx context.Context, members ...Source) error {
	before, err := w.survey(ctx, members)
	if err != nil {
		return err
	}
	// One round is no snapshot: an event may have moved between two of its calls.
	after, err := w.survey(ctx, members)
	if err == nil && !maps.Equal(before, after) {
		err = fmt.Errorf("events are still settling: %v, and then %v", before, after)
	}
	return err
}

// survey returns how many events each member has settled, if none has work left.
func (w *Workload) survey(ctx context.Context, members []Source) (map[string]uint64, error) {
	w.mu.RLock()
	end := w.latest.Add(w.opts.Window)
	w.mu.RUnlock()
	counts := map[string]uint64{}
	for _, src := range members {
		status, err := src.Status(ctx)
		if err != nil {
			return nil, err
		}
		if status.UnsettledEvents > 0 || len(status.Computing) > 0 {
			return nil, fmt.Errorf("%s has %d unsettled events, waits for %v, and computes %d rules", status.Region, status.UnsettledEvents, status.WaitingFor, len(status.Computing))
		}
		for _, wm := range status.Watermarks {
			if wm.Watermark == nil || !wm.Watermark.After(end) {
				return nil, fmt.Errorf("the watermark of %s in %s is %v, has to pass %s, and is held by %v", wm.Rule, status.Region, wm.Watermark, end.UTC(), wm.HeldBy)
			}
		}
		sagas, err := w.sagas(ctx, src)
		if err != nil {
			return nil, err
		}
		for _, s := range sagas {
			if s.State == "running" || s.State == "compensating" {
				return nil, fmt.Errorf("saga %s is %s in %s", s.ID, s.State, status.Region)
			}
		}
		digest, err := src.Digest(ctx)
		if err != nil {
			return nil, err
		}
		counts[status.Region] = digest.Events
	}
	return counts, nil
}

// Probe reads a region's live feeds to their ends, in a mesh that has not come to
// rest. The checker then still names what the region has lost.
func (w *Workload) Probe(ctx context.Context, c *checker.Checker, region string, src Source) error {
	if w.opts.SettledOnly {
		return nil
	}
	for _, name := range w.Streams() {
		live := position{reader: c.Reader(checker.Feed{Stream: name})}
		if err := live.drain(ctx, region, src); err != nil {
			return fmt.Errorf("read %s in %s: %w", name, region, err)
		}
	}
	return nil
}

func (w *Workload) state(ctx context.Context, src Source) (s checker.State, err error) {
	s.Keys, s.Windows = map[string][]wire.Key{}, map[string][]wire.WindowResult{}
	var keyed []string
	for _, k := range w.keyed {
		keyed = append(keyed, k.Stream)
	}
	if w.opts.Cancels {
		keyed = append(keyed, sagaStream)
	}
	for _, stream := range keyed {
		s.Keys[stream], err = pages(func(page string) ([]wire.Key, string, error) {
			answer, err := src.Keys(ctx, stream, page)
			return answer.Keys, answer.Next, err
		})
		if err != nil {
			return s, err
		}
	}
	for _, window := range w.windows {
		s.Windows[window.Name], err = pages(func(page string) ([]wire.WindowResult, string, error) {
			answer, err := src.Windows(ctx, window.Name, page)
			return answer.Results, answer.Next, err
		})
		if err != nil {
			return s, err
		}
	}
	s.Sagas, err = w.sagas(ctx, src)
	if err != nil {
		return s, err
	}
	s.Digest, err = src.Digest(ctx)
	if err != nil {
		return s, err
	}
	s.Digests, err = src.Digests(ctx)
	if err != nil {
		return s, err
	}
	s.Status, err = src.Status(ctx)
	return s, err
}

func (w *Workload) sagas(ctx context.Context, src Source) ([]wire.Saga, error) {
	if !w.opts.Saga {
		return nil, nil
	}
	return pages(func(page string) ([]wire.Saga, string, error) {
		answer, err := src.Sagas(ctx, page)
		return answer.Sagas, answer.Next, err
	})
}

func pages[T any](get func(page string) ([]T, string, error)) (all []T, err error) {
	for page := ""; ; {
		var items []T
		items, page, err = get(page)
		all = append(all, items...)
		if err != nil || page == "" {
			return all, err
		}
	}
}
