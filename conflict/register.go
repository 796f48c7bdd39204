package conflict

import (
	"crypto/sha256"
	"iter"
	"slices"

	"github.com/google/uuid"

	"replicator/vclock"
)

// Write is one event on a key.
type Write struct {
	Place vclock.Place
	// ID names the write in a Decision, in Alias and in Version. It differs from that of every other write.
	ID uuid.UUID
	// Event is the write's content, which the register's Format reads. A register
	// keeps it without a copy, so it must not be changed.
	Event []byte
}

// Register is the state of one key. Its zero value is an absent key, with the default Format.
//
// No method changes memory that an earlier state refers to, so a copy made by
// assignment is a snapshot, and can be changed independently.
type Register struct {
	format *Format
	shape  shape
	// held is the writes in force, in the order in which they were applied.
	held []entry
	// openedAt is zero unless the shape is open.
	openedAt vclock.Place
	// decided is the IDs of the latest decisions, oldest first.
	decided []uuid.UUID
	// shares says what each held write owns under Fields, or is nil if that has not been worked out.
	shares []share
}

// New returns an absent key whose events have the given format.
func New(format *Format) Register { return Register{format: format} }

// shape says how the held writes make a value. It is stored, so the numbers are fixed.
type shape uint8

const (
	// single is one write, or none.
	single shape = iota
	// merged is objects, of which the latest that has a field owns it.
	merged
	// open is two or more siblings that wait for a person.
	open
)

// entry is a write in force.
type entry struct {
	Write
	// aliases holds the write's first alias in each other origin.
	aliases vclock.Clock
	// first is where it was first made, if ApplyLate was given another place than its own.
	first   *vclock.Place
	deletes bool
	// followUp is set for a sibling whose writer knew of all the siblings that are not
	// follow-ups. It does not replace those, since only a decision may end a conflict.
	followUp bool
	// yielded names, in sorted order, the fields that a write from behind left to concurrent ones.
	yielded []string
	// kind is the event's type, or nil if it has not been read.
	kind []byte
}

// madeAt returns the place by which the write is judged.
func (e *entry) madeAt() vclock.Place {
	if e.first != nil {
		return *e.first
	}
	return e.Place
}

// anyDot reports whether the write's own dot or one of its aliases passes the test.
func (e *entry) anyDot(test func(vclock.Dot) bool) bool {
	return test(e.Place.Dot) || slices.ContainsFunc(e.aliases, test)
}

// Alias gives the write id a further dot, as when a second writer has accepted the
// same request. From then on, a clock that covers that dot covers the write.
// It reports whether the register changed.
func (r *Register) Alias(id uuid.UUID, at vclock.Dot) bool {
	i := indexOf(r.held, id)
	if i < 0 || at.Seq == 0 || at.Origin == r.held[i].Place.Origin {
		return false
	}
	aliases := r.held[i].aliases
	// Whatever covers a later alias from an origin covers its first one too.
	if aliases.Get(at.Origin) != 0 {
		return false
	}
	r.held = slices.Clone(r.held)
	r.held[i].aliases = aliases.With(at)
	return true
}

func indexOf(held []entry, id uuid.UUID) int {
	return slices.IndexFunc(held, func(e entry) bool { return e.ID == id })
}

// Current returns the winning write, or the latest of merged writes or of
// siblings. It reports false if the key is absent or deleted. A key with an
// open conflict is never deleted, since nobody has decided that yet.
func (r *Register) Current() (Write, bool) {
	if _, deleted := r.Tombstone(); deleted || len(r.held) == 0 {
		return Write{}, false
	}
	return r.held[len(r.held)-1].Write, true
}

// Value returns the key's value as JSON: the merged fields sorted by name, or
// else the data of Current, which is null if it has none. It is nil if
// Current reports false, and must not be changed.
func (r *Register) Value() []byte {
	w, ok := r.Current()
	switch {
	case !ok:
		return nil
	case r.shape == merged:
		return r.mergedValue()
	}
	return r.format.dataOf(&w)
}

// Siblings returns the writes of an open conflict, oldest first, or nil.
func (r *Register) Siblings() []Write {
	if r.shape != open {
		return nil
	}
	writes := make([]Write, len(r.held))
	for i := range r.held {
		writes[i] = r.held[i].Write
	}
	return writes
}

// Writes yields the writes in force, oldest first. A deletion is among them.
func (r *Register) Writes() iter.Seq[Write] {
	return func(yield func(Write) bool) {
		for i := range r.held {
			if !yield(r.held[i].Write) {
				return
			}
		}
	}
}

// WithEvents returns a copy in which each write in force has the event that replace gives for it.
// It lets a program store large events apart: it takes them out before Encode, and puts them back after Decode.
func (r *Register) WithEvents(replace func(Write) []byte) Register {
	other := *r
	other.held, other.shares = slices.Clone(r.held), nil
	for i := range other.held {
		h := &other.held[i]
		h.Event, h.kind = replace(h.Write), nil
	}
	return other
}

// OpenedAt returns the place of the write that opened the present conflict,
// even if that write has since been replaced. It is zero if none is open.
func (r *Register) OpenedAt() vclock.Place { return r.openedAt }

// Tombstone returns the place of a deletion, if that is the only write in force.
func (r *Register) Tombstone() (vclock.Place, bool) {
	if len(r.held) != 1 || !r.held[0].deletes {
		return vclock.Place{}, false
	}
	return r.held[0].Place, true
}

// Version returns a hash of the IDs of the writes in force, or zero if there
// are none. It leaves out places, so it is the same under whichever of its dots a write was applied.
func (r *Register) Version() [16]byte {
	if len(r.held) == 0 {
		return [16]byte{}
	}
	ids := make([]byte, 0, 64)
	for i := range r.held {
		ids = append(ids, r.held[i].ID[:]...)
	}
	sum := sha256.Sum256(ids)
	return [16]byte(sum[:16])
}

// hold puts writes in force, and ends any open conflict.
func (r *Register) hold(s shape, held []entry) (closed bool) {
	closed = r.shape == open
	r.shape, r.held, r.openedAt, r.shares = s, held, vclock.Place{}, nil
	return closed
}
