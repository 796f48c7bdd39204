// Package versions makes regions that run different releases compute the same results. Each region
// announces in the journal what its program supports. A newer format or semantics
// comes into force only by a switch, at a place in settled order where every member
// has announced it. A program stops at a switch to what it does not support.
package versions

import (
	"fmt"
	"maps"

	"replicator/internal/base/member"
)

// Level is a pair of versions. A program that supports one supports all below it.
type Level struct {
	// Format numbers how data is stored and sent, and Semantics what the fold computes from it.
	Format, Semantics uint64
}

// First is the level that every program supports, so it needs no announcing.
func First() Level { return Level{Format: 1, Semantics: 1} }

// Second is the level after the first.
func Second() Level { return Level{Format: 2, Semantics: 2} }

// Supported is the highest level that this program supports.
func Supported() Level { return Second() }

// OrSupported lets the zero Level stand for this program's.
func (l Level) OrSupported() Level {
	if l == (Level{}) {
		return Supported()
	}
	return l
}

// Covers reports whether a program that supports l supports other.
func (l Level) Covers(other Level) bool {
	return l.Format >= other.Format && l.Semantics >= other.Semantics
}

// Meet returns the highest level that both cover.
func (l Level) Meet(other Level) Level {
	return Level{min(l.Format, other.Format), min(l.Semantics, other.Semantics)}
}

func (l Level) merge(other Level) Level {
	return Level{max(l.Format, other.Format), max(l.Semantics, other.Semantics)}
}

func (l Level) String() string {
	return fmt.Sprintf("format %d and semantics %d", l.Format, l.Semantics)
}

// State is the versions at one place in settled order. It is never changed.
type State struct {
	// InForce never goes back.
	InForce   Level
	announced map[member.Member]Level
}

// Initial returns the state of a new mesh.
func Initial() *State { return &State{InForce: First()} }

// Of returns what a member has last announced.
func (s *State) Of(m member.Member) Level { return First().merge(s.announced[m]) }

// Apply returns the state after a record. A switch has no effect unless every member supports it.
func (s *State) Apply(rec Record, by member.Member, members member.Set) *State {
	next := *s
	if !rec.Switch {
		next.announced = map[member.Member]Level{}
		maps.Copy(next.announced, s.announced)
		next.announced[by] = rec.Level
	} else if len(s.Lagging(members, rec.Level)) == 0 {
		next.InForce = s.InForce.merge(rec.Level)
	}
	return &next
}

// Range returns the highest level that all the members support, and the highest that any does.
func (s *State) Range(members member.Set) (all, some Level) {
	for _, m := range members {
		some = some.merge(s.Of(m))
	}
	all = some
	for _, m := range members {
		all = all.Meet(s.Of(m))
	}
	return all, some
}

// Lagging returns the members that have not announced a level.
func (s *State) Lagging(members member.Set, l Level) (lagging member.Set) {
	for _, m := range members {
		if !s.Of(m).Covers(l) {
			lagging = append(lagging, m)
		}
	}
	return lagging
}

// Check refuses a program that does not support what is in force.
func (s *State) Check(supported Level) error {
	if supported.Covers(s.InForce) {
		return nil
	}
	return fmt.Errorf("the mesh has switched to %s, and this program supports up to %s; run a newer replicator on the same data directory", s.InForce, supported)
}
