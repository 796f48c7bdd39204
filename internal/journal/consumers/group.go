package consumers

import (
	"fmt"
	"slices"
	"time"

	"replicator/internal/base/codec"
	"replicator/internal/base/member"
	"replicator/internal/journal"
	"replicator/vclock"
)

// GroupTopic is the topic of the records of groups, which need format 2.
const GroupTopic = "$groups"

// GroupID names a group. Only its owner writes its records, so they are in one order everywhere.
type GroupID struct {
	ID
	Owner member.Member
}

// Group is what a record says of a group, apart from its exceptions.
type Group struct {
	Filter        Filter
	Lease         time.Duration
	MaxDeliveries int
	DeadLetter    string
	// Start is where the group began.
	Start journal.Cursor

	// Cursor covers what has been acknowledged, apart from the exceptions.
	Cursor journal.Cursor
	// Oldest is the stamp of the oldest exception, or zero.
	Oldest vclock.Stamp
	// Gaps counts the times that it has lost events to retention.
	Gaps uint64

	// Inherited has the removed members that it has taken over from. The record deletes their groups of its name.
	Inherited member.Set
	// Homes says how far the events of each home had been read, after a takeover has moved Cursor back.
	Homes []HomeCursor
	// Adopted is set for an inherited group that nobody has made here. It has only the events of Homes.
	Adopted bool

	// Letters covers the dead letters that have been sent again, as does Resent. It has each origin that wrote any.
	Letters vclock.Clock
	Resent  []vclock.Dot
}

// HomeCursor covers what has been read of the events whose home was a member.
type HomeCursor struct {
	Home   member.Member
	Cursor journal.Cursor
}

// Exception is an event that the cursor covers, and that has not been acknowledged.
type Exception struct {
	// Dot has no origin in a derived stream.
	vclock.Dot
	// Letter is set if Dot is that of a dead letter which is being sent again.
	Letter bool
	// Failures counts the deliveries that it has used up.
	Failures int
}

// GroupRecord is the whole of a group, or a change to the record before it. A change keeps a record
// small however many exceptions there are.
type GroupRecord struct {
	ID
	// Change is 0 for the whole, and counts the changes since. A change has only Cursor, Oldest and Gaps of the Group.
	Change int
	// Deleted ends the group. The record has only Inherited then.
	Deleted bool
	Group
	// Open has the exceptions that are new, in their order, or whose Failures have changed. Closed has those that have ended.
	Open, Closed []Exception
}

// Encode returns the control record.
func (rec GroupRecord) Encode() []byte {
	w := make(codec.Writer, 0, 256)
	w.Text(rec.Stream)
	w.Text(rec.Name)
	w.Len(rec.Change)
	w.Bool(rec.Deleted)
	if rec.Change == 0 {
		w.Members(rec.Inherited)
	}
	if rec.Deleted {
		return w
	}
	if rec.Change == 0 {
		rec.writeWhole(&w)
	}
	writeCursor(&w, rec.Cursor)
	w.Stamp(rec.Oldest)
	w.Uint(rec.Gaps)
	writeExceptions(&w, rec.Open)
	writeExceptions(&w, rec.Closed)
	return w
}

func (g Group) writeWhole(w *codec.Writer) {
	w.Texts(g.Filter.Types)
	w.Text(g.Filter.Home)
	w.Texts(g.Filter.About)
	w.Int(int64(g.Lease))
	w.Len(g.MaxDeliveries)
	w.Text(g.DeadLetter)
	writeCursor(w, g.Start)
	w.Len(len(g.Homes))
	for _, h := range g.Homes {
		w.Member(h.Home)
		writeCursor(w, h.Cursor)
	}
	w.Bool(g.Adopted)
	w.Clock(g.Letters)
	w.Len(len(g.Resent))
	for _, d := range g.Resent {
		w.Dot(d)
	}
}

func (g *Group) readWhole(r *codec.Reader) {
	g.Filter = Filter{Types: r.Texts(), Home: r.Name(), About: r.Texts()}
	g.Lease, g.MaxDeliveries, g.DeadLetter, g.Start = time.Duration(r.Int()), int(r.Uint()), r.Name(), readCursor(r)
	for range r.Len() {
		g.Homes = append(g.Homes, HomeCursor{r.Member(), readCursor(r)})
	}
	g.Adopted, g.Letters = r.Bool(), r.Clock()
	for range r.Len() {
		g.Resent = append(g.Resent, r.Dot())
	}
}

// readGroupRecord leaves out Open and Closed unless they are asked for.
func readGroupRecord(record []byte, withExceptions bool) (rec GroupRecord, _ error) {
	r := codec.NewReader(record)
	rec.ID, rec.Change, rec.Deleted = ID{r.Name(), r.Name()}, int(r.Uint()), r.Bool()
	if rec.Change == 0 {
		rec.Inherited = r.Members()
	}
	if rec.Change == 0 && !rec.Deleted {
		rec.readWhole(r)
	}
	if !rec.Deleted {
		rec.Cursor, rec.Oldest, rec.Gaps = readCursor(r), r.Stamp(), r.Uint()
	}
	if withExceptions && !rec.Deleted {
		rec.Open, rec.Closed = readExceptions(r), readExceptions(r)
	} else {
		r.Rest()
	}
	if err := r.Close(); err != nil {
		return GroupRecord{}, fmt.Errorf("read a group's record: %w", err)
	}
	return rec, nil
}

func writeCursor(w *codec.Writer, c journal.Cursor) {
	w.Uint(uint64(c.Order))
	w.Uint(c.Position)
	w.Clock(c.Clock)
}

func readCursor(r *codec.Reader) journal.Cursor {
	return journal.Cursor{Order: journal.Order(r.Uint()), Position: r.Uint(), Clock: r.Clock()}
}

// maxRun bounds a run of exceptions, so that reading allocates no more than a multiple of the record.
const maxRun = 256

// writeExceptions writes runs of consecutive events that are otherwise alike. A run names its
// origin by an index, and its first number by the distance from that origin's last run.
func writeExceptions(w *codec.Writer, all []Exception) {
	var last []vclock.Dot
	for len(all) > 0 {
		first, n := all[0], 1
		for n < min(len(all), maxRun) && all[n] == first.plus(n) {
			n++
		}
		w.Len(n)
		i := slices.IndexFunc(last, func(d vclock.Dot) bool { return d.Origin == first.Origin })
		if i < 0 {
			i, last = len(last), append(last, vclock.Dot{Origin: first.Origin})
			w.Len(i)
			w.Origin(first.Origin)
		} else {
			w.Len(i)
		}
		w.Int(int64(first.Seq - last[i].Seq))
		w.Bool(first.Letter)
		w.Len(first.Failures)
		last[i].Seq, all = first.Seq, all[n:]
	}
	w.Len(0)
}

func readExceptions(r *codec.Reader) (all []Exception) {
	var last []vclock.Dot
	for n := r.Uint(); n > 0; n = r.Uint() {
		i := r.Uint()
		if i == uint64(len(last)) {
			last = append(last, vclock.Dot{Origin: r.Origin()})
		}
		if n > maxRun || i >= uint64(len(last)) {
			r.Fail()
			return nil
		}
		last[i].Seq += uint64(r.Int())
		first := Exception{Dot: last[i], Letter: r.Bool(), Failures: int(r.Uint())}
		for k := range int(n) {
			all = append(all, first.plus(k))
		}
	}
	return all
}

func (e Exception) plus(n int) Exception {
	e.Seq += uint64(n)
	return e
}
