package views

import (
	"fmt"

	"replicator/internal/base/codec"
	"replicator/internal/journal/batch"
)

// Encode returns the bytes that Decode takes.
func (s *State) Encode() []byte {
	var w codec.Writer
	for _, t := range s.terms {
		t.Write(&w)
		w.Len(len(t.parts))
		for _, p := range t.parts {
			w.Member(p.member)
			p.entered.write(&w)
			p.voted.write(&w)
			p.promised.write(&w)
		}
		w.Len(len(t.proposals))
		for _, p := range t.proposals {
			p.ballot.write(&w)
			p.write(&w)
			w.Members(p.accepted)
		}
	}
	return w
}

// Decode reads what Encode wrote.
func Decode(data []byte) (*State, error) {
	s := &State{}
	r := codec.NewReader(data)
	for r.More() {
		t := term{View: ReadView(r)}
		for range r.Len() {
			t.parts = append(t.parts, part{member: r.Member(), entered: readAnchor(r), voted: readAnchor(r), promised: readBallot(r)})
		}
		for range r.Len() {
			t.proposals = append(t.proposals, tally{ballot: readBallot(r), Proposal: readProposal(r), accepted: r.Members()})
		}
		s.terms = append(s.terms, t)
	}
	if len(s.terms) == 0 {
		r.Fail()
	}
	if err := r.Close(); err != nil {
		return nil, fmt.Errorf("read the views: %w", err)
	}
	return s, nil
}

func (a anchor) write(w *codec.Writer) {
	w.Bool(a.Seq > 0)
	if a.Seq == 0 {
		return
	}
	w.Place(a.Place)
	w.Len(len(a.deps))
	for _, d := range a.deps {
		w.Dot(d.Dot)
	}
}

func readAnchor(r *codec.Reader) (a anchor) {
	written := r.Bool()
	if !written {
		return a
	}
	a.Place = r.Place()
	for range r.Len() {
		a.deps = append(a.deps, batch.Dep{Dot: r.Dot()})
	}
	return a
}
