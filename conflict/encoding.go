package conflict

import (
	"errors"
	"fmt"

	"github.com/google/uuid"

	"replicator/internal/base/codec"
)

const formatVersion = 1

// The flags of a stored write.
const (
	flagDeletes = 1 << iota
	flagFollowUp
	flagAliases
	flagYielded
	flagFirst
	flagLimit
)

// Encode appends the register's stored form to dst. It is the same for equal registers,
// and later versions will always read it.
func (r *Register) Encode(dst []byte) []byte {
	w := codec.Writer(dst)
	w.Uint(formatVersion)
	w.Uint(uint64(r.shape))
	if r.shape == open {
		w.Place(r.openedAt)
	}
	w.Len(len(r.held))
	for i := range r.held {
		r.held[i].encode(&w)
	}
	w.Len(len(r.decided))
	for _, id := range r.decided {
		w.Raw(id[:])
	}
	return w
}

// MarshalJSON always fails, since JSON would lose the register's Format. Use Encode and Decode.
func (Register) MarshalJSON() ([]byte, error) {
	return nil, errors.New("a register has no JSON form; store what Encode returns, or show its Value")
}

func (e *entry) encode(w *codec.Writer) {
	var flags uint64
	if e.deletes {
		flags |= flagDeletes
	}
	if e.followUp {
		flags |= flagFollowUp
	}
	if len(e.aliases) > 0 {
		flags |= flagAliases
	}
	if len(e.yielded) > 0 {
		flags |= flagYielded
	}
	if e.first != nil {
		flags |= flagFirst
	}
	w.Uint(flags)
	w.Place(e.Place)
	w.Raw(e.ID[:])
	w.Bytes(e.Event)
	if len(e.aliases) > 0 {
		w.Clock(e.aliases)
	}
	if len(e.yielded) > 0 {
		w.Texts(e.yielded)
	}
	if e.first != nil {
		w.Place(*e.first)
	}
}

// Decode reads what Encode wrote. The format is not stored, so it must be given again,
// and may be nil. The register's events are parts of data, which
// must stay unchanged for as long as they are in use.
func Decode(data []byte, format *Format) (Register, error) {
	in := codec.NewReader(data)
	version := in.Uint()
	if version > formatVersion {
		return Register{}, codec.NewerFormat("a key's register", version, formatVersion)
	}
	if version == 0 {
		in.Fail()
	}
	s := in.Uint()
	r := Register{format: format, shape: shape(s)}
	if r.shape == open {
		r.openedAt = in.Place()
	}
	for n := in.Len(); n > 0 && in.More(); n-- {
		r.held = append(r.held, decodeEntry(in))
	}
	for n := in.Len(); n > 0 && len(r.decided) <= rememberedDecisions; n-- {
		r.decided = append(r.decided, decodeID(in))
	}
	if s > uint64(open) || !r.wellFormed() {
		in.Fail()
	}
	if err := in.Close(); err != nil {
		return Register{}, fmt.Errorf("read a key's register: %w", err)
	}
	return r, nil
}

func decodeEntry(in *codec.Reader) entry {
	flags := in.Uint()
	if flags >= flagLimit {
		in.Fail()
	}
	e := entry{deletes: flags&flagDeletes != 0, followUp: flags&flagFollowUp != 0}
	e.Place, e.ID, e.Event = in.Place(), decodeID(in), in.Bytes()
	if flags&flagAliases != 0 {
		e.aliases = in.Clock()
	}
	if flags&flagYielded != 0 {
		e.yielded = in.Texts()
	}
	if flags&flagFirst != 0 {
		e.first = new(in.Place())
	}
	return e
}

func decodeID(in *codec.Reader) (id uuid.UUID) {
	copy(id[:], in.Raw(len(id)))
	return id
}

func (r *Register) wellFormed() bool {
	if len(r.decided) > rememberedDecisions {
		return false
	}
	switch r.shape {
	case single:
		return len(r.held) <= 1
	case merged:
		return len(r.held) >= 1
	default:
		return len(r.held) >= 2
	}
}
