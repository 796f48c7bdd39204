package windowing

import (
	"encoding"
	"errors"
	"maps"
	"slices"
	"time"

	"replicator/internal/base/codec"
	"replicator/vclock"
)

const tableVersion = 1

// AppendBinary encodes the whole table: its Config, watermark and windows.
// It fails only for a table that NewTable did not make.
func (t *Table) AppendBinary(dst []byte) ([]byte, error) {
	if t.byKey == nil {
		return nil, errors.New("the table is the zero Table; make one with NewTable")
	}
	out := codec.Writer(dst)
	out.Uint(tableVersion)
	t.shape.write(&out)
	t.timing.write(&out)
	out.Len(len(t.funcs))
	for _, f := range t.funcs {
		out.Uint(uint64(f))
	}
	t.watermark.writeAll(&out)
	var windows []*window
	for _, key := range slices.Sorted(maps.Keys(t.byKey)) {
		windows = append(windows, t.byKey[key]...)
	}
	out.Len(len(windows))
	for _, w := range windows {
		w.write(&out)
	}
	return out, nil
}

// UnmarshalBinary replaces the table, which may be the zero Table, with one that AppendBinary
// wrote. That goes on exactly as the original would have, so the time in between counts
// towards idleness. After an error the table is as it was.
func (t *Table) UnmarshalBinary(data []byte) error {
	in := codec.NewReader(data)
	version := in.Uint()
	if version > tableVersion {
		return codec.NewerFormat("a table", version, tableVersion)
	}
	c := Config{Shape: readShape(in), Timing: readTiming(in)}
	for n := in.Len(); n > 0 && in.More(); n-- {
		c.Funcs = append(c.Funcs, Func(in.Uint()))
	}
	read, err := NewTable(c)
	if err != nil || version == 0 {
		return errTableData
	}
	read.watermark.readAll(in)
	for range in.Len() {
		w := readWindow(in, c.Funcs)
		all := read.byKey[w.key]
		if len(all) > 0 && !read.follows(w, all[len(all)-1]) || !w.Start.Before(w.End) {
			return errTableData
		}
		read.byKey[w.key] = append(all, w)
		if w.closed {
			read.forgetLater(w)
		} else {
			read.timers.set(w, w.End)
		}
	}
	if in.Close() != nil {
		return errTableData
	}
	*t = *read
	return nil
}

var errTableData = errors.New("the table's data is malformed")

// follows reports whether w can come next after another window of its key.
func (t *Table) follows(w, previous *window) bool {
	return previous.End.Before(w.End) && (t.shape.Gap == 0 || !w.Overlaps(previous.Span))
}

func (s *Shape) write(out *codec.Writer) {
	out.Int(int64(s.Size))
	out.Int(int64(s.Slide))
	out.Int(int64(s.Gap))
	out.Text(string(s.Unit))
	if s.Unit != "" {
		writePart(out, s.Zone)
		out.Int(int64(s.FirstDay))
	}
}

func readShape(in *codec.Reader) Shape {
	s := Shape{Size: readDuration(in), Slide: readDuration(in), Gap: readDuration(in), Unit: Unit(in.Text())}
	if s.Unit != "" {
		s.Zone = new(Zone)
		readPart(in, s.Zone)
		s.FirstDay = int(in.Int())
	}
	return s
}

func (t Timing) write(out *codec.Writer) {
	out.Int(int64(t.OutOfOrder))
	out.Int(int64(t.IdleAfter))
	out.Int(int64(t.Lateness))
}

func readTiming(in *codec.Reader) Timing {
	return Timing{OutOfOrder: readDuration(in), IdleAfter: readDuration(in), Lateness: readDuration(in)}
}

func readDuration(in *codec.Reader) time.Duration { return time.Duration(in.Int()) }

// writeAll also writes what AppendBinary leaves out.
func (w *Watermark) writeAll(out *codec.Writer) {
	writePart(out, w)
	w.Timing.write(out)
	out.Int(int64(w.staleAfter))
	out.Len(len(w.idleLimits))
	for _, name := range slices.Sorted(maps.Keys(w.idleLimits)) {
		out.Text(name)
		out.Stamp(w.idleLimits[name])
	}
}

func (w *Watermark) readAll(in *codec.Reader) {
	readPart(in, w)
	w.Timing = readTiming(in)
	w.staleAfter = readDuration(in)
	w.idleLimits = map[string]vclock.Stamp{}
	for n := in.Len(); n > 0 && in.More(); n-- {
		name := in.Text()
		w.idleLimits[name] = in.Stamp()
	}
}

func (w *window) write(out *codec.Writer) {
	out.Text(w.key)
	*out = w.End.append(w.Start.append(*out))
	out.Uint(w.events)
	out.Bool(w.closed)
	out.Uint(w.revision)
	for i := range w.aggregates {
		writePart(out, &w.aggregates[i])
	}
	out.Len(len(w.distinct))
	for _, v := range w.distinct {
		out.Uint(uint64(v.aggregate))
		out.Text(v.text)
	}
	out.Len(len(w.replaces))
	for _, r := range w.replaces {
		*out = TimeOf(r.End).append(TimeOf(r.Start).append(*out))
		out.Uint(r.Events)
		out.Uint(r.Revision)
		for _, text := range r.Values {
			out.Text(text)
		}
	}
}

func readWindow(in *codec.Reader, funcs []Func) *window {
	w := newWindow(in.Text(), Span{readTime(in), readTime(in)}, funcs)
	w.events, w.closed, w.revision = in.Uint(), in.Bool(), in.Uint()
	for i, f := range funcs {
		readPart(in, &w.aggregates[i])
		if w.aggregates[i].Func != f {
			in.Fail()
		}
	}
	for n := in.Len(); n > 0 && in.More(); n-- {
		i := in.Uint()
		if i >= uint64(len(funcs)) || funcs[i] != Distinct {
			in.Fail()
		}
		w.remember(distinctValue{int(i), in.Text()})
	}
	for n := in.Len(); n > 0 && in.More(); n-- {
		r := Result{Key: w.key, Start: readTime(in).Std(), End: readTime(in).Std(), Events: in.Uint(), Revision: in.Uint()}
		r.Values = make([]string, len(funcs))
		for i := range r.Values {
			r.Values[i] = in.Text()
		}
		w.replaces = append(w.replaces, r)
	}
	return w
}

// writePart writes a value whose AppendBinary never fails, with its length.
func writePart(out *codec.Writer, part encoding.BinaryAppender) {
	data, _ := part.AppendBinary(nil)
	out.Bytes(data)
}

func readPart(in *codec.Reader, part encoding.BinaryUnmarshaler) {
	if part.UnmarshalBinary(in.Bytes()) != nil {
		in.Fail()
	}
}
