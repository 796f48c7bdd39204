package windows

import (
	"cmp"

	"replicator/internal/base/codec"
	"replicator/internal/base/wire"
	"replicator/vclock"
	"replicator/windowing"
)

// A withdrawal is a revision with no values. Its number is kept, so that a result
// which comes back, as when a change is undone, goes on from it: a reader that
// keeps the highest revision would ignore a second revision 0.

var noValues = []byte("{}")

func (t *Task) withdraw(key []byte, p emitted, now vclock.Stamp) {
	gone := emitted{Span: p.Span, revision: p.revision + 1, values: noValues, home: t.homeAfter(key, []emitted{p})}
	t.emit(key, gone, wire.WindowWithdrawn, []emitted{p}, now)
	var revision codec.Writer
	revision.Uint(gone.revision)
	if !t.firstSemantics() {
		revision.Text(gone.home)
	}
	t.Store.Put(t.withdrawalKey(key, p.Span), revision)
}

// revive makes a window revise the withdrawal of its span, if there was one.
func (t *Task) revive(key []byte, w *window) {
	if t.generation == 1 {
		return
	}
	at := t.withdrawalKey(key, w.Span)
	if data, found := t.Store.Get(at); found {
		r := codec.NewReader(data)
		gone := emitted{Span: w.Span, revision: r.Uint(), values: noValues}
		if r.More() {
			gone.home = r.Name()
		}
		w.previous = append(w.previous, gone)
		t.table.err = cmp.Or(t.table.err, r.Close())
		t.Store.Delete(at)
	}
}

// withdrawalKey lies in generation 0, which no table fills.
func (t *Task) withdrawalKey(key []byte, span windowing.Span) []byte {
	at := codec.Writer(t.metaKey())
	at.Fixed(0)
	return appendSpan(append(append(at, 'g'), key...), span)
}
