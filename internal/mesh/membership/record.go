package membership

import (
	"fmt"

	"replicator/internal/base/codec"
	"replicator/internal/base/member"
	"replicator/internal/journal/batch"
)

// Topic is the topic of the control records that change the membership.
const Topic = "$members"

// Record is one of the two changes.
type Record struct {
	Addition *Addition
	Fence    *Fence
}

// Addition admits a region if the epoch is still the one that its author knew. So
// additions follow one another, and majorities of neighbouring epochs overlap.
type Addition struct {
	Epoch     uint16
	Region    string
	Addresses []string
	// Author names the token that asked, if there was one.
	Author string
}

// The first field of a record. The numbers are stored.
const (
	additionKind = 1
	fenceKind    = 2
)

// Encode returns the bytes that ReadRecord takes.
func (rec Record) Encode() []byte {
	var w codec.Writer
	if a := rec.Addition; a != nil {
		w.Uint(additionKind)
		w.Uint(uint64(a.Epoch))
		w.Text(a.Region)
		w.Texts(a.Addresses)
		writeAuthor(&w, a.Author)
	} else {
		w.Uint(fenceKind)
		rec.Fence.write(&w)
		writeAuthor(&w, rec.Fence.Author)
	}
	return w
}

// ReadRecord decodes a record.
func ReadRecord(data []byte) (rec Record, err error) {
	r := codec.NewReader(data)
	switch r.Uint() {
	case additionKind:
		rec.Addition = &Addition{uint16(r.Uint()), r.Name(), r.Texts(), readAuthor(r)}
	case fenceKind:
		rec.Fence = new(readFence(r))
		rec.Fence.Author = readAuthor(r)
	default:
		r.Fail()
	}
	if err := r.Close(); err != nil {
		return Record{}, fmt.Errorf("read a change of members: %w", err)
	}
	return rec, nil
}

// writeAuthor ends a record. One without an author has no such field.
func writeAuthor(w *codec.Writer, author string) {
	if author != "" {
		w.Text(author)
	}
}

func readAuthor(r *codec.Reader) string {
	if !r.More() {
		return ""
	}
	return r.Text()
}

func (f Fence) write(w *codec.Writer) {
	w.Members(f.Lost)
	f.Cuts.Write(w)
	w.Text(f.Heir)
	w.Bool(f.Forced)
}

func readFence(r *codec.Reader) (f Fence) {
	f.Lost = r.Members()
	f.Cuts, f.Heir, f.Forced = batch.ReadCuts(r), r.Text(), r.Bool()
	return f
}

// Write encodes the roster for ReadRoster.
func (r *Roster) Write(w *codec.Writer) {
	w.Uint(uint64(r.Epoch))
	w.Len(len(r.Tenures))
	for _, t := range r.Tenures {
		w.Member(t.Member)
		w.Texts(t.Addresses)
		w.Stamp(t.From)
		w.Stamp(t.Until)
		if t.Until != 0 {
			w.Member(t.Heir)
		}
	}
	w.Len(len(r.Fences))
	for _, s := range r.Fences {
		w.Member(s.By)
		s.write(w)
	}
}

// ReadRoster decodes what Roster.Write wrote.
func ReadRoster(r *codec.Reader) *Roster {
	roster := &Roster{Epoch: uint16(r.Uint())}
	for range r.Len() {
		t := Tenure{Member: r.Member(), Addresses: r.Texts(), From: r.Stamp(), Until: r.Stamp()}
		if t.Until != 0 {
			t.Heir = r.Member()
		} else {
			roster.Members = roster.Members.Merge(member.Set{t.Member})
		}
		roster.Tenures = append(roster.Tenures, t)
	}
	for range r.Len() {
		roster.Fences = roster.Fences.With(r.Member(), readFence(r))
	}
	return roster
}
