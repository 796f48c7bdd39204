package windows

import (
	"bytes"
	"fmt"
	"slices"

	"replicator/internal/base/codec"
	"replicator/internal/fold/task"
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
	// first is the stamp of its first batch, and last the place of its last. Every
	// event of its key and span up to last is in it, and none after.
	first vclock.Stamp
	last  vclock.Place
	// closed is set while the last result that was emitted, whose number is revision, is up to date.
	closed   bool
	revision uint64
	// home is that of the last result, or empty if semantics 1 emitted it.
	home string
	// previous is what has been emitted, and will be revised when the window next closes.
	previous []emitted
	// frozen holds the values of a window that an earlier rule computed, and that
	// could not be computed again.
	frozen []byte

	// dirty is set while the cache has changes that the store lacks.
	dirty bool
}

// emitted is a result that readers of the window's stream have been given.
type emitted struct {
	windowing.Span
	revision uint64
	values   []byte
	home     string
}

// reopen prepares a window for a change, and remembers the result that the change will revise.
func (w *window) reopen(names []string) {
	if w.closed {
		w.previous = []emitted{{w.Span, w.revision, w.render(names), w.home}}
		w.closed = false
	}
}

func (w *window) values(names []string) []byte {
	if w.frozen != nil {
		return w.frozen
	}
	return w.render(names)
}

// The flags of a stored window. Semantics 1 has only the first.
const (
	closedFlag = 1 << iota
	homesFlag
)

func (w *window) encode(buf codec.Writer) []byte {
	w.write(&buf)
	buf = task.AppendTime(buf, w.set)
	buf.Stamp(w.first)
	buf.Stamp(w.last.Stamp)
	buf.Text(w.last.Origin.Region)
	var flags uint64
	if w.closed {
		flags |= closedFlag
	}
	if w.home != "" || slices.ContainsFunc(w.previous, func(p emitted) bool { return p.home != "" }) {
		flags |= homesFlag
	}
	buf.Uint(flags)
	writeHome := func(home string) {
		if flags&homesFlag != 0 {
			buf.Text(home)
		}
	}
	writeHome(w.home)
	buf.Uint(w.revision)
	buf.Bytes(w.frozen)
	for _, p := range w.previous {
		buf = appendSpan(buf, p.Span)
		buf.Uint(p.revision)
		buf.Bytes(p.values)
		writeHome(p.home)
	}
	return buf
}

func decodeWindow(data []byte) (*window, error) {
	r := codec.NewReader(data)
	w := &window{tally: readTally(r), set: task.ReadTime(r), first: r.Stamp()}
	w.last.Stamp, w.last.Origin.Region = r.Stamp(), r.Name()
	flags := r.Uint()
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
		w.previous = append(w.previous, emitted{readSpan(r), r.Uint(), bytes.Clone(r.Bytes()), readHome()})
	}
	if err := r.Close(); err != nil {
		return nil, fmt.Errorf("read a window: %w", err)
	}
	return w, nil
}
