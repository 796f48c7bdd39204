package joins

import (
	"github.com/google/uuid"

	"replicator/internal/base/codec"
	"replicator/internal/fold/task"
	"replicator/vclock"
	"replicator/windowing"
)

// side is left or right. The numbers are stored.
type side byte

const (
	left side = iota
	right
)

func (s side) other() side { return 1 - s }

func (s side) String() string { return [...]string{"left", "right"}[s] }

// entry is one event on one side. An event that both sides select has two.
type entry struct {
	// key is empty if the event's is absent or incomplete.
	key  []byte
	side side
	time windowing.Time
	at   vclock.Place
	// logTime is when it settled. Its retention counts from then.
	logTime vclock.Stamp

	// name follows from the event's identity and stamp, and is the id of its join.unmatched.
	name uuid.UUID
	// waiting is set until it is matched, or its deadline has passed.
	waiting bool
	// reported is set while a join.unmatched stands that no match has replaced.
	reported bool
	// stranded is set for an event that was published again.
	stranded bool
	// exempt is set for an entry that is kept for the retention, whatever the lateness. A stranded one always is.
	exempt bool
	// event is the JSON that a reader is given.
	event []byte
	// apart is the size of the event if the store holds that on its own. A decoded entry then has no event.
	apart int
}

// apartTag begins, in a stored entry, the size that stands for such an event. No JSON begins with it.
const apartTag = 0

// inDetail stands where semantics 1 stores whether an entry is stranded, for any other that is exempt.
const inDetail = 2

func (e *entry) size() int { return max(len(e.event), e.apart) }

// appendSlot appends what the entries of one key, side and time begin with.
func appendSlot(dst codec.Writer, key []byte, s side, at windowing.Time) codec.Writer {
	dst.Bytes(key)
	return task.AppendTime(append(dst, byte(s)), at)
}

// appendID appends bytes that sort the entries of one key and side by time, then by stamp.
func (e *entry) appendID(dst codec.Writer) []byte {
	return appendPlace(appendSlot(dst, e.key, e.side, e.time), e.at)
}

// appendPlace appends bytes that sort as the events of a batch do, which those of codec's Place do not.
func appendPlace(dst codec.Writer, at vclock.Place) codec.Writer {
	dst.Stamp(at.Stamp)
	dst.Origin(at.Origin)
	dst.Fixed(at.Seq)
	return dst
}

func (e *entry) appendValue(dst codec.Writer) []byte {
	dst.Raw(e.name[:])
	dst.Bool(e.waiting)
	dst.Bool(e.reported)
	if e.exempt == e.stranded && e.logTime == e.at.Stamp {
		dst.Bool(e.stranded)
	} else {
		dst.Uint(inDetail)
		dst.Bool(e.stranded)
		dst.Stamp(e.logTime)
	}
	if e.apart == 0 {
		return append(dst, e.event...)
	}
	dst = append(dst, apartTag)
	dst.Len(e.apart)
	return dst
}

// decodeEntry returns an entry that points into its arguments.
func decodeEntry(id, value []byte) (*entry, error) {
	r := codec.NewReader(id)
	e := &entry{key: r.Bytes()}
	if r.Bool() {
		e.side = right
	}
	e.time, e.at.Stamp, e.at.Origin, e.at.Seq = task.ReadTime(r), r.Stamp(), r.Origin(), r.Fixed()
	if err := r.Close(); err != nil {
		return e, err
	}
	r = codec.NewReader(value)
	copy(e.name[:], r.Raw(len(e.name)))
	e.waiting, e.reported = r.Bool(), r.Bool()
	form := r.Uint()
	e.exempt, e.stranded, e.logTime = form != 0, form != 0, e.at.Stamp
	if form == inDetail {
		e.stranded, e.logTime = r.Bool(), r.Stamp()
	}
	e.event = r.Rest()
	if len(e.event) > 0 && e.event[0] == apartTag {
		r = codec.NewReader(e.event[1:])
		e.event, e.apart = nil, int(r.Uint())
	}
	return e, r.Close()
}
