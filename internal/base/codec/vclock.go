package codec

import (
	"replicator/vclock"
)

// Stamp appends a stamp.
func (w *Writer) Stamp(s vclock.Stamp) { *w, _ = s.AppendBinary(*w) }

// Origin appends an origin.
func (w *Writer) Origin(o vclock.Origin) { *w, _ = o.AppendBinary(*w) }

// Dot appends an origin and a number.
func (w *Writer) Dot(d vclock.Dot) {
	w.Origin(d.Origin)
	w.Uint(d.Seq)
}

// Place appends a place in settled order.
func (w *Writer) Place(p vclock.Place) {
	w.Stamp(p.Stamp)
	w.Dot(p.Dot)
}

// Clock appends a vector clock. One that is ill-formed is written as it is, and fails when it is read.
func (w *Writer) Clock(c vclock.Clock) { *w, _ = c.AppendBinary(*w) }

// Stamp reads a stamp.
func (r *Reader) Stamp() vclock.Stamp { return vclock.Stamp(r.Fixed()) }

// Origin reads an origin.
func (r *Reader) Origin() vclock.Origin {
	return vclock.Origin{Region: r.Name(), Incarnation: r.Fixed()}
}

// Dot reads an origin and a number.
func (r *Reader) Dot() vclock.Dot { return vclock.Dot{Origin: r.Origin(), Seq: r.Uint()} }

// Place reads a place in settled order.
func (r *Reader) Place() vclock.Place { return vclock.Place{Stamp: r.Stamp(), Dot: r.Dot()} }

// Clock reads a vector clock. Unlike vclock.DecodeClock it stops at the clock's end, and does not copy the names of regions.
func (r *Reader) Clock() vclock.Clock {
	var c vclock.Clock
	for range r.Len() {
		d := r.Dot()
		if d.Seq == 0 || len(c) > 0 && c[len(c)-1].Origin.Compare(d.Origin) >= 0 {
			r.Fail()
			return nil
		}
		c = append(c, d)
	}
	return c
}
