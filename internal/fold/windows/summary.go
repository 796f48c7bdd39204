package windows

import (
	"replicator/internal/base/codec"
	"replicator/internal/event"
	"replicator/internal/fold/task"
	"replicator/internal/journal/batch"
	"replicator/internal/rules"
	"replicator/windowing"
)

// These bound the memory that a Summarizer keeps between batches: the aggregates of all keys, and the bytes of each key.
const (
	keptAggregates = 1 << 15
	keptKeyBytes   = 128
)

// Summarizer reduces unsettled batches. The zero value is ready, and can be used again.
type Summarizer struct {
	// byKey indexes the first entries of all, one for each key of the batch. The others are spare.
	byKey       map[string]*keyPartials
	all         []*keyPartials
	key, record []byte
}

type keyPartials struct {
	key []byte
	partials
}

// Summarize reduces a batch to pieces, and calls put for their records, each with the
// suffix of its index. put must not keep its arguments.
func (z *Summarizer) Summarize(rule *rules.Window, semantics uint64, b *batch.Batch, events [][]byte, dropped batch.Set, put func(index string, key, record []byte)) {
	if z.byKey == nil {
		z.byKey = map[string]*keyPartials{}
	}
	s, e := sampler{rule: rule, second: secondFrom(semantics)}, event.Event{}
	for i, raw := range events {
		e = event.View(raw)
		if selected, _ := s.read(&e, b.Place(i)); !selected {
			continue // the fold reports what cannot be aggregated
		}
		if dropped.Has(i) {
			// A piece may have begun with this event, before its twin was known.
			put(piecesIndex, z.recordKey(s.key, s.pane.Start), nil)
			continue
		}
		p := z.partialsOf(rule, s.key).at(s.pane)
		p.add(&s)
		s.eachDistinct(p.addDistinct)
	}
	for _, ps := range z.all[:len(z.byKey)] {
		for _, p := range ps.sorted() {
			z.putPiece(rule, ps.key, p, b.Stranded != nil, put)
		}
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

func (z *Summarizer) recordKey(key []byte, start windowing.Time) []byte {
	z.key = task.AppendTime(append(z.key[:0], key...), start)
	return z.key
}

func (z *Summarizer) putPiece(rule *rules.Window, key []byte, p *partial, stranded bool, put func(index string, key, record []byte)) {
	w := codec.Writer(z.record[:0])
	p.write(&w)
	w.Bool(stranded)
	w.Uint(uint64(len(p.distinct)))
	put(piecesIndex, z.recordKey(key, p.Start), w)
	if gap := rule.Shape.Gap; gap > 0 && p.Start.Add(2*gap).Before(p.End) {
		put(longIndex, longKey(key, levelOf(p.Span), p.Start), w)
	}
	if len(p.distinct) > 0 {
		w = w[:0]
		w.Texts(p.distinctList())
		put(valuesIndex, z.key, w)
	}
	z.record = w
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
