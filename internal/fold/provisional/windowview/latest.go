package windowview

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"replicator/internal/rules/expr"
	"replicator/windowing"
)

// ErrPartialKey reports a query for the latest results that does not name one whole key.
var ErrPartialKey = errors.New("the key is not whole")

// afterAll is the first second of the year 10000, in Unix time.
const afterAll = 253_402_300_800

// Latest returns the results of one key, latest start first. In the page's Next, End is the start of the page's last result.
//
// The store reads only forward. So this finds the last result by bisection, and then reads
// stretches of time before it, each as long as is likely to fill the page.
func (v *View) Latest(ctx context.Context, q Query) (*Page, error) {
	read := func(from, to int64, limit int) (*Page, error) {
		part := q
		part.Starts = windowing.Span{Start: q.Starts.Start.Max(second(from)), End: q.Starts.End.Min(second(to))}
		part.Limit, part.MaxBytes = limit, math.MaxInt
		return v.Read(ctx, part)
	}
	first := q
	first.Limit = 1
	page, err := v.Read(ctx, first)
	if err != nil {
		return nil, err
	}
	if len(q.Key) != len(page.Progress.Rules.Windows[q.Name].Input.Key) {
		return nil, ErrPartialKey
	}
	if len(page.Results) == 0 {
		return page, nil
	}
	oldest := page.Results[0]
	width := max(1, oldest.End.Unix()-oldest.Start.Unix()) * int64(q.Limit)
	last, end := oldest.Start.Unix(), int64(afterAll)
	for end-last > width {
		middle := last + (end-last)/2
		probe, err := read(middle, end, 1)
		if err != nil {
			return nil, err
		}
		if len(probe.Results) == 0 {
			end = middle
		} else {
			last = probe.Results[0].Start.Unix()
		}
	}

	page.Results, page.Next, page.bytes = page.Results[:0], nil, 0
	for key := expr.JoinKey(q.Key); end > oldest.Start.Unix(); {
		limit := 2*q.Limit + 2
		if width == 1 {
			limit = math.MaxInt
		}
		stretch, err := read(end-width, end, limit)
		switch {
		case err != nil:
			return nil, err
		case stretch.Progress.Rules.Version != page.Progress.Rules.Version:
			return nil, ErrComputing
		case stretch.Next != nil:
			width /= 2
			continue
		}
		for _, result := range slices.Backward(stretch.Results) {
			// An earlier version of the rule can have left longer keys that begin like this one.
			if len(result.Key) != len(q.Key) {
				continue
			}
			if added := page.add(q, key, result); !added {
				page.Next.End = windowing.TimeOf(page.Results[len(page.Results)-1].Start)
				return page, nil
			}
		}
		end -= width
		if len(stretch.Results) <= q.Limit/2 {
			width *= 2
		}
	}
	return page, nil
}

func second(unix int64) windowing.Time { return windowing.TimeOf(time.Unix(unix, 0)) }
