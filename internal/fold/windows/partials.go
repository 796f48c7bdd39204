package windows

import (
	"maps"
	"slices"
	"sort"

	"replicator/internal/rules"
	"replicator/windowing"
)

// partial is a tally that holds its distinct values itself.
type partial struct {
	tally
	distinct map[string]struct{}
}

func (p *partial) addDistinct(value string) {
	if p.distinct == nil {
		p.distinct = map[string]struct{}{}
	}
	p.distinct[value] = struct{}{}
}

func (p *partial) absorb(other *partial) {
	p.merge(&other.tally)
	for value := range other.distinct {
		p.addDistinct(value)
	}
}

// partials collects the tallies of one key: by span, or as sessions.
type partials struct {
	rule *rules.Window
	list []*partial
	// bySpan indexes list. It is nil for sessions, which sorted merges instead.
	bySpan map[windowing.Span]*partial
	// first and firstOnly save two allocations for a key with one tally, which most keys are.
	first     partial
	firstOnly [1]*partial
}

// reset empties ps, and keeps the memory of its first tally.
func (ps *partials) reset() {
	clear(ps.first.aggregates)
	ps.rule, ps.list, ps.bySpan, ps.first.distinct = nil, nil, nil, nil
}

func (ps *partials) at(span windowing.Span) *partial {
	if len(ps.list) == 0 {
		ps.first.reset(ps.rule, span)
		ps.list = append(ps.firstOnly[:0], &ps.first)
		return &ps.first
	}
	if last := ps.list[len(ps.list)-1]; last.Span == span || ps.rule.Shape.Gap > 0 && last.Overlaps(span) {
		last.Span = last.Union(span)
		return last
	}
	if ps.bySpan == nil && ps.rule.Shape.Gap == 0 {
		ps.bySpan = map[windowing.Span]*partial{ps.list[0].Span: ps.list[0]}
	}
	p := ps.bySpan[span]
	if p == nil {
		p = &partial{tally: newTally(ps.rule, span)}
		ps.list = append(ps.list, p)
		if ps.bySpan != nil {
			ps.bySpan[span] = p
		}
	}
	return p
}

// sorted returns the tallies by start, with sessions that overlap merged.
func (ps *partials) sorted() []*partial {
	if len(ps.list) < 2 {
		return ps.list
	}
	out := slices.SortedFunc(slices.Values(ps.list), func(a, b *partial) int { return a.Start.Compare(b.Start) })
	if ps.rule.Shape.Gap == 0 {
		return out
	}
	var merged []*partial
	for _, p := range out {
		if n := len(merged); n > 0 && merged[n-1].Overlaps(p.Span) {
			merged[n-1].Span = merged[n-1].Union(p.Span)
		} else {
			merged = append(merged, &partial{tally: newTally(ps.rule, p.Span)})
		}
	}
	// They are added in settled order, which decides a tie for the latest value.
	for _, p := range ps.list {
		merged[sort.Search(len(merged), func(i int) bool { return p.Start.Before(merged[i].End) })].absorb(p)
	}
	return merged
}

func (p *partial) distinctList() []string {
	if len(p.distinct) == 0 {
		return nil
	}
	return slices.Collect(maps.Keys(p.distinct))
}
