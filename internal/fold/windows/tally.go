package windows

import (
	"bytes"
	"slices"

	"replicator/internal/base/codec"
	"replicator/internal/base/jsonout"
	"replicator/internal/rules"
	"replicator/internal/rules/expr"
	"replicator/windowing"
)

// tally is the aggregates of some events of one key.
type tally struct {
	windowing.Span
	events     uint64
	aggregates []windowing.Aggregate
}

func newTally(rule *rules.Window, span windowing.Span) (t tally) {
	t.reset(rule, span)
	return t
}

func (t *tally) reset(rule *rules.Window, span windowing.Span) {
	*t = tally{Span: span, aggregates: slices.Grow(t.aggregates[:0], len(rule.Aggregates))}
	for i := range rule.Aggregates {
		t.aggregates = append(t.aggregates, windowing.Aggregate{Func: rule.Aggregates[i].Func})
	}
}

// add counts an event. Like merge, it leaves the distinct values to the caller.
func (t *tally) add(s *sampler) {
	t.events++
	for i := range t.aggregates {
		t.aggregates[i].Add(s.values[i], s.time)
	}
}

func (t *tally) merge(other *tally) {
	t.events += other.events
	for i := range t.aggregates {
		t.aggregates[i].Merge(&other.aggregates[i])
	}
}

// evaluate returns the aggregates and then the outputs. The aggregates with a bit in lacking are null.
func (t *tally) evaluate(layout rules.Layout, lacking uint64) (values expr.Input) {
	for i := range t.aggregates {
		text, present := t.aggregates[i].Result()
		values.Append(text, present && lacking&(1<<i) == 0)
	}
	for _, output := range layout.Outputs {
		values.Append(output.Text(&values))
	}
	return values
}

// render returns what evaluate does, as a JSON object.
func (t *tally) render(layout rules.Layout, lacking uint64) []byte {
	var object jsonout.Object
	values := t.evaluate(layout, lacking)
	for i, name := range layout.Names {
		if text, present := values.Named(i); present {
			object = object.Text(name, text)
		} else {
			object = object.Raw(name, []byte("null"))
		}
	}
	return object.Close()
}

func (t *tally) write(w *codec.Writer) {
	*w = appendSpan(*w, t.Span)
	w.Uint(t.events)
	w.Len(len(t.aggregates))
	for i := range t.aggregates {
		// This writes what w.Bytes would, but in place as long as the length fits in one byte.
		start := len(*w)
		*w, _ = t.aggregates[i].AppendBinary(append(*w, 0))
		if encoded := (*w)[start+1:]; len(encoded) < 0x80 {
			(*w)[start] = byte(len(encoded))
		} else {
			encoded, *w = bytes.Clone(encoded), (*w)[:start]
			w.Bytes(encoded)
		}
	}
}

func readTally(r *codec.Reader) tally {
	t := tally{Span: readSpan(r), events: r.Uint()}
	t.aggregates = make([]windowing.Aggregate, r.Len())
	for i := range t.aggregates {
		if t.aggregates[i].UnmarshalBinary(r.Bytes()) != nil {
			r.Fail()
		}
	}
	return t
}
