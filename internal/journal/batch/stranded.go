package batch

import (
	"replicator/internal/base/codec"
	"replicator/vclock"
)

// strandedKind is how the kind Events is encoded when a Stranded follows the stream.
const strandedKind = 3

// Stranded says where events lay before they were published again: past the cut of
// a removed member. It is never changed.
type Stranded struct {
	// Source is the hash of the batch that first held them, and Stamp its stamp.
	Source Hash
	Stamp  vclock.Stamp
	// Copies holds the first event's dot in each earlier copy, oldest first. The numbers of
	// a forked branch mean other events elsewhere, so it has an origin that no region has.
	Copies []vclock.Dot
	// Clock is that of the first batch, in the same terms.
	Clock vclock.Clock
}

// First returns where the i-th event first stood.
func (s *Stranded) First(i int) vclock.Place {
	return vclock.Place{Stamp: s.Stamp, Dot: s.CopiesOf(i)[0]}
}

// CopiesOf returns the dots that the i-th event has had, oldest first.
func (s *Stranded) CopiesOf(i int) []vclock.Dot {
	dots := make([]vclock.Dot, len(s.Copies))
	for k, d := range s.Copies {
		dots[k] = vclock.Dot{Origin: d.Origin, Seq: d.Seq + uint64(i)}
	}
	return dots
}

// Covered returns the number of leading events, out of the given number, that have an earlier copy within c.
func (s *Stranded) Covered(c vclock.Clock, of int) (n int) {
	for _, d := range s.Copies {
		if c.Has(d) {
			n = max(n, int(min(uint64(of), c.Get(d.Origin)-d.Seq+1)))
		}
	}
	return n
}

// Write encodes s for ReadStranded.
func (s *Stranded) Write(w *codec.Writer) {
	w.Raw(s.Source[:])
	w.Stamp(s.Stamp)
	w.Len(len(s.Copies))
	for _, d := range s.Copies {
		w.Dot(d)
	}
	w.Clock(s.Clock)
}

// ReadStranded decodes what Stranded.Write wrote.
func ReadStranded(r *codec.Reader) *Stranded {
	s := &Stranded{}
	copy(s.Source[:], r.Raw(len(s.Source)))
	s.Stamp = r.Stamp()
	for n := r.Len(); n > 0 && r.More() && len(s.Copies) <= maxDeps; n-- {
		d := r.Dot()
		s.Copies = append(s.Copies, d)
		if d.Seq == 0 || d.Seq > maxSeq {
			r.Fail()
		}
	}
	s.Clock = r.Clock()
	if len(s.Copies) == 0 || len(s.Copies) > maxDeps || s.Stamp <= 0 {
		r.Fail()
	}
	return s
}

// Again returns a draft with the content of b.
func (b *Batch) Again() Draft {
	return Draft{Kind: b.Kind, Stream: b.Stream, IDs: b.IDs, Body: b.body, Stranded: b.Stranded}
}
