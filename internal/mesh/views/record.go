package views

import (
	"cmp"
	"fmt"

	"replicator/internal/base/codec"
	"replicator/internal/base/member"
)

// The topics of the control records. They need format 2.
const (
	// Topic has the records about views.
	Topic = "$views"
	// LeaseTopic has empty records, which each member writes regularly while views are in use. Unlike
	// a tick, a lease must be confirmed, and has the same place in every region.
	LeaseTopic = "$leases"
)

// Kind says what a record does. The numbers are stored.
type Kind uint8

// The kinds. All but Enter are votes, and promise their ballot.
const (
	// Enter is a present member's first anchor in a view.
	Enter Kind = iota + 1
	// Promise refuses every lower ballot from now on. The first for a ballot is from the member that opens it.
	Promise
	// Propose names the next view, and accepts it.
	Propose
	// Accept accepts the proposal of a ballot.
	Accept
)

// Record is one step of a member in a view.
type Record struct {
	Kind Kind
	// View is the one that the author has adopted. A vote is about the next.
	View     uint64
	Ballot   Ballot
	Proposal Proposal
}

// Ballot is one attempt to choose the next view. Only the member that opened it proposes in it.
type Ballot struct {
	Round uint64
	By    member.Member
}

// Compare orders ballots by round, then by member.
func (b Ballot) Compare(c Ballot) int {
	return cmp.Or(cmp.Compare(b.Round, c.Round), b.By.Compare(c.By))
}

// Proposal is a next view. It is chosen once Quorum of the Voters have accepted it.
type Proposal struct {
	Next   View
	Voters member.Set
	Quorum int
}

// Encode returns the bytes that ReadRecord takes.
func (rec Record) Encode() []byte {
	var w codec.Writer
	w.Uint(uint64(rec.Kind))
	w.Uint(rec.View)
	if rec.Kind != Enter {
		rec.Ballot.write(&w)
	}
	if rec.Kind == Propose {
		rec.Proposal.write(&w)
	}
	return w
}

// ReadRecord decodes a record.
func ReadRecord(data []byte) (Record, error) {
	r := codec.NewReader(data)
	kind := r.Uint()
	if kind < uint64(Enter) || kind > uint64(Accept) {
		r.Fail()
	}
	rec := Record{Kind: Kind(kind), View: r.Uint()}
	if rec.Kind != Enter {
		rec.Ballot = readBallot(r)
	}
	if rec.Kind == Propose {
		rec.Proposal = readProposal(r)
	}
	if err := r.Close(); err != nil {
		return Record{}, fmt.Errorf("read a record about views: %w", err)
	}
	return rec, nil
}

func (b Ballot) write(w *codec.Writer) {
	w.Uint(b.Round)
	w.Member(b.By)
}

func readBallot(r *codec.Reader) Ballot { return Ballot{Round: r.Uint(), By: r.Member()} }

func (p Proposal) write(w *codec.Writer) {
	p.Next.Write(w)
	w.Members(p.Voters)
	w.Len(p.Quorum)
}

func readProposal(r *codec.Reader) Proposal {
	return Proposal{Next: ReadView(r), Voters: r.Members(), Quorum: int(r.Uint())}
}

// Write encodes a view for ReadView.
func (v View) Write(w *codec.Writer) {
	w.Uint(v.Number)
	w.Members(v.Away)
	w.Members(v.Held)
	w.Clock(v.Boundary)
	w.Text(v.By)
	w.Text(v.Author)
}

// ReadView decodes what View.Write wrote.
func ReadView(r *codec.Reader) View {
	return View{Number: r.Uint(), Away: r.Members(), Held: r.Members(), Boundary: r.Clock(), By: r.Text(), Author: r.Text()}
}
