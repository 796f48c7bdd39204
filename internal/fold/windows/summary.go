package windows

import (
	"replicator/internal/base/codec"
	"replicator/internal/event"
	"replicator/internal/journal/batch"
	"replicator/internal/rules"
)

// These bound the memory that a Summarizer keeps between batches: the aggregates of all keys, and the bytes of each key.
const (
	keptAggregates = 1 << 15
	keptKeyBytes   = 128
)

// Summarizer reduces unsettled batches. The zero value is ready, and can be used again.
type Summarizer struct {
	// byKey indexes the first entries of all, one for each key of the batch. The others are spare.
	byKey  map[string]*keyPartials
	all    []*keyPartials
	record []byte
}

type keyPartials struct {
	key []byte
	partials
}

// Summarize reduces a batch to one record for each key, which holds the tallies of its
// panes. A key whose events are all dropped gets an empty one. put must not keep its arguments.
func (z *Summarizer) Summarize(rule *rules.Window, semantics uint64, b *batch.Batch, events [][]byte, dropped batch.Set, put func(key, record []byte)) {
	if z.byKey == nil {
		z.byKey = map[string]*keyPartials{}
	}
	s, e := sampler{rule: rule, second: secondFrom(semantics)}, event.Event{}
	for i, raw := range events {
		e = event.View(raw)
		if selected, _ := s.read(&e, b.Place(i)); !selected {
			continue // the fold reports what cannot be aggregated
		}
		ps := z.partialsOf(rule, s.key)
		if !dropped.Has(i) {
			p := ps.at(s.pane)
			p.add(&s)
			s.eachDistinct(p.addDistinct)
		}
	}
	for _, ps := range z.all[:len(z.byKey)] {
		w := codec.Writer(z.record[:0])
		w.Bool(b.Stranded != nil)
		for _, p := range ps.sorted() {
			p.write(&w)
			w.Texts(p.distinctList())
		}
		z.record = w
		put(ps.key, z.record)
		ps.reset()
		if cap(ps.key) > keptKeyBytes {
			ps.key = nil
		}
	}
	clear(z.byKey)
	if len(z.all)*(1+len(rule.Aggregates)) > keptAggregates {
		*z = Summarizer{}
	}
}

func (z *Summarizer) partialsOf(rule *rules.Window, key []byte) *keyPartials {
	ps := z.byKey[string(key)]
	if ps == nil {
		if len(z.byKey) == len(z.all) {
			z.all = append(z.all, &keyPartials{})
		}
		ps = z.all[len(z.byKey)]
		ps.rule = rule
		ps.key = append(ps.key[:0], key...)
		z.byKey[string(key)] = ps
	}
	return ps
}
