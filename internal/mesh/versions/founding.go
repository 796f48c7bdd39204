package versions

import (
	"cmp"

	"replicator/internal/base/member"
	"replicator/internal/journal"
	"replicator/vclock"
)

// Founding returns the level that a mesh begins with: the highest that every founder announced in its
// very first batch. A release that knows only the first level announces nothing, so a mesh with such a
// founder stays there until it is switched. Founders that the journal has nothing of are passed over,
// and returned.
func Founding(j *journal.Journal, founders member.Set) (level Level, unheard member.Set, _ error) {
	held := j.Heads()
	for _, m := range founders {
		head := held.OfMember(m)
		if head.Seq == 0 {
			unheard = append(unheard, m)
			continue
		}
		announced, err := announcedFirst(j, head.Origin)
		if err != nil {
			return First(), nil, err
		}
		level = cmp.Or(level, announced).Meet(announced)
	}
	return cmp.Or(level, First()), unheard, nil
}

func announcedFirst(j *journal.Journal, origin vclock.Origin) (Level, error) {
	b, err := j.Find(vclock.Dot{Origin: origin, Seq: 1})
	if err != nil || b == nil || b.Stream != Topic {
		return First(), err
	}
	rec, err := ReadRecord(b.Record())
	return rec.Level, err
}

// Begin returns the state of a mesh that begins at a level.
func (s *State) Begin(level Level) *State { return &State{InForce: level, announced: s.announced} }
