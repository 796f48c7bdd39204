package windows

import (
	"bytes"
	"fmt"
	"slices"

	"replicator/internal/base/codec"
	"replicator/internal/fold/task"
	"replicator/internal/rules"
	"replicator/vclock"
	"replicator/windowing"
)

func appendSpan(dst []byte, s windowing.Span) []byte {
	return task.AppendTime(task.AppendTime(dst, s.Start), s.End)
}

func readSpan(r *codec.Reader) windowing.Span {
	return windowing.Span{Start: task.ReadTime(r), End: task.ReadTime(r)}
}

// window is the settled state of one key in one span.
type window struct {
	tally
	// set names the window's distinct values in the store.
	set windowing.Time
	// first is the oldest stamp of its batches, and last the position of its last. Every
	// event of its key and span up to last is in it, unless its batch's seal kept it out, and none after.
	first vclock.Stamp
	last  position
	// closed is set while the last result that was emitted, whose number is revision, is up to date.
	closed   bool
	revision uint64
	// home is that of the last result, or empty if semantics 1 emitted it.
	home string
	// previous is what has been emitted, and will be revised when the window next closes.
	previous []emitted
	// spilled is above zero if those results have records of their own instead. revision is then at least theirs.
	spilled uint64
	// carried is set for a window that an earlier rule began, and that this one goes on counting.
	// lacking has a bit for each aggregate that the earlier rule did not have, and so has no value here.
	carried bool
	lacking uint64
	// frozen holds the values of a window that an earlier rule computed, and that
	// could not be computed again.
	frozen []byte
	// announced has the ids of the thresholds that have held.
	announced []uint64

	// dirty is set while the cache has changes that the store lacks.
	dirty bool
	// counted is its size when the cache last counted it.
	counted int
}

// emitted is a result that readers of the window's stream have been given.
type emitted struct {
	windowing.Span
	revision uint64
	values   []byte
	home     string
}

// encode leaves out the home, which semantics 1 has no room for.
func (p emitted) encode(buf codec.Writer) codec.Writer {
	buf = appendSpan(buf, p.Span)
	buf.Uint(p.revision)
	buf.Bytes(p.values)
	return buf
}

func readEmitted(r *codec.Reader) emitted {
	return emitted{Span: readSpan(r), revision: r.Uint(), values: bytes.Clone(r.Bytes())}
}

// size returns about how many bytes a window takes in the store.
func (w *window) size() int {
	size := len(w.frozen) + 48*len(w.aggregates) + 8*len(w.announced)
	for i := range w.aggregates {
		if a := &w.aggregates[i]; a.Func == windowing.Last {
			text, _ := a.Result()
			size += len(text)
		}
	}
	for i := range w.previous {
		size += replacedBytes + len(w.previous[i].values)
	}
	return size
}

// reopen prepares a window for a change, and remembers the result that the change will revise.
func (w *window) reopen(layout rules.Layout) {
	if w.closed {
		w.previous = []emitted{{w.Span, w.revision, w.values(layout), w.home}}
		w.closed = false
	}
}

func (w *window) values(layout rules.Layout) []byte {
	if w.frozen != nil {
		return w.frozen
	}
	return w.render(layout, w.lacking)
}

// The flags of a stored window. Semantics 1 has only the first.
const (
	closedFlag = 1 << iota
	homesFlag
	spilledFlag
	carriedFlag
	lateFlag
	announcedFlag
)

func (w *window) encode(buf codec.Writer) []byte {
	w.write(&buf)
	buf = task.AppendTime(buf, w.set)
	buf.Stamp(w.first)
	buf.Stamp(w.last.at.Stamp)
	buf.Text(w.last.at.Origin.Region)
	var flags uint64
	if w.closed {
		flags |= closedFlag
	}
	if w.home != "" || slices.ContainsFunc(w.previous, func(p emitted) bool { return p.home != "" }) {
		flags |= homesFlag
	}
	if w.spilled > 0 {
		flags |= spilledFlag
	}
	if w.carried {
		flags |= carriedFlag
	}
	if w.last.isLate() {
		flags |= lateFlag
	}
	if len(w.announced) > 0 {
		flags |= announcedFlag
	}
	buf.Uint(flags)
	if len(w.announced) > 0 {
		buf.Len(len(w.announced))
		for _, id := range w.announced {
			buf.Fixed(id)
		}
	}
	if w.last.isLate() {
		buf.Stamp(w.last.anchor.Stamp)
		buf.Text(w.last.anchor.Origin.Region)
	}
	if w.spilled > 0 {
		buf.Uint(w.spilled)
	}
	if w.carried {
		buf.Uint(w.lacking)
	}
	writeHome := func(home string) {
		if flags&homesFlag != 0 {
			buf.Text(home)
		}
	}
	writeHome(w.home)
	buf.Uint(w.revision)
	buf.Bytes(w.frozen)
	for _, p := range w.previous {
		buf = p.encode(buf)
		writeHome(p.home)
	}
	return buf
}

func decodeWindow(data []byte) (*window, error) {
	r := codec.NewReader(data)
	w := &window{tally: readTally(r), set: task.ReadTime(r), first: r.Stamp()}
	w.last.at.Stamp, w.last.at.Origin.Region = r.Stamp(), r.Name()
	w.last.anchor = w.last.at
	flags := r.Uint()
	if flags&announcedFlag != 0 {
		for range r.Len() {
			w.announced = append(w.announced, r.Fixed())
		}
	}
	if flags&lateFlag != 0 {
		w.last.anchor.Stamp, w.last.anchor.Origin.Region = r.Stamp(), r.Name()
	}
	if flags&spilledFlag != 0 {
		w.spilled = r.Uint()
	}
	if flags&carriedFlag != 0 {
		w.carried, w.lacking = true, r.Uint()
	}
	readHome := func() string {
		if flags&homesFlag == 0 {
			return ""
		}
		return r.Name()
	}
	w.closed, w.home, w.revision = flags&closedFlag != 0, readHome(), r.Uint()
	if frozen := r.Bytes(); len(frozen) > 0 {
		w.frozen = bytes.Clone(frozen)
	}
	for r.More() {
		p := readEmitted(r)
		p.home = readHome()
		w.previous = append(w.previous, p)
	}
	if err := r.Close(); err != nil {
		return nil, fmt.Errorf("read a window: %w", err)
	}
	return w, nil
}
