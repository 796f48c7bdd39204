package windows

import (
	"bytes"
	"fmt"
	"slices"

	"replicator/internal/base/codec"
	"replicator/internal/base/jsonout"
	"replicator/internal/rules"
	"replicator/vclock"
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

// add leaves the distinct values to the caller, as merge does.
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

// render returns the values as a JSON object, in the order of the rule.
func (t *tally) render(names []string) []byte {
	var values jsonout.Object
	for i := range t.aggregates {
		if text, ok := t.aggregates[i].Result(); ok {
			values = values.Text(names[i], text)
		} else {
			values = values.Raw(names[i], []byte("null"))
		}
	}
	return values.Close()
}

func (t *tally) write(w *codec.Writer) {
	*w = appendSpan(*w, t.Span)
	w.Uint(t.events)
	w.Len(len(t.aggregates))
	for i := range t.aggregates {
		// This is w.Bytes without a buffer between, while the length takes one byte.
		start := len(*w)
		*w = t.aggregates[i].Append(append(*w, 0))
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
		if t.aggregates[i].Decode(r.Bytes()) != nil {
			r.Fail()
		}
	}
	return t
}

func appendSpan(dst []byte, s windowing.Span) []byte { return s.End.Append(s.Start.Append(dst)) }

func readTime(r *codec.Reader) windowing.Time { return windowing.DecodeTime(r.Raw(windowing.TimeSize)) }

func readSpan(r *codec.Reader) windowing.Span {
	return windowing.Span{Start: readTime(r), End: readTime(r)}
}

// window is the settled state of one key in one span.
type window struct {
	tally
	// set names the window's distinct values in the store.
	set windowing.Time
	// first is the stamp of its first batch, and last the place of its last. Every
	// event of its key and span up to last is in it, and none after.
	first vclock.Stamp
	last  vclock.Place
	// closed is set while what was last emitted still holds, as revision.
	closed   bool
	revision uint64
	// previous is what has been emitted, and will be revised when the window next closes.
	previous []published
	// frozen holds the values of a window that an earlier rule computed, and that
	// could not be computed again.
	frozen []byte

	dirty bool
}

// published is a result that readers of the window's stream have been given.
type published struct {
	windowing.Span
	revision uint64
	values   []byte
}

// reopen prepares a window for a change.
func (w *window) reopen(names []string) {
	if w.closed {
		w.closed, w.previous = false, []published{{w.Span, w.revision, w.render(names)}}
	}
}

func (w *window) values(names []string) []byte {
	if w.frozen != nil {
		return w.frozen
	}
	return w.render(names)
}

func (w *window) encode(buf codec.Writer) []byte {
	w.write(&buf)
	buf = w.set.Append(buf)
	buf.Stamp(w.first)
	buf.Stamp(w.last.Stamp)
	buf.Text(w.last.Origin.Region)
	buf.Bool(w.closed)
	buf.Uint(w.revision)
	buf.Bytes(w.frozen)
	for _, p := range w.previous {
		buf = appendSpan(buf, p.Span)
		buf.Uint(p.revision)
		buf.Bytes(p.values)
	}
	return buf
}

func decodeWindow(data []byte) (*window, error) {
	r := codec.NewReader(data)
	w := &window{tally: readTally(r), set: readTime(r), first: r.Stamp()}
	w.last.Stamp, w.last.Origin.Region, w.closed, w.revision = r.Stamp(), r.Name(), r.Bool(), r.Uint()
	if frozen := r.Bytes(); len(frozen) > 0 {
		w.frozen = bytes.Clone(frozen)
	}
	for r.More() {
		w.previous = append(w.previous, published{readSpan(r), r.Uint(), bytes.Clone(r.Bytes())})
	}
	if err := r.Close(); err != nil {
		return nil, fmt.Errorf("read a window: %w", err)
	}
	return w, nil
}
