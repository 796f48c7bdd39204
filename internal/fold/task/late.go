package task

import "replicator/vclock"

// LateChanges lists what late events have changed during one step, so that people can be told.
// No result depends on it. A nil list keeps nothing.
type LateChanges []LateChange

// LateChange is a change to a key, or else to a result that had been emitted without the event.
type LateChange struct {
	By    vclock.Origin
	IsKey bool
	// Last is the place of the event that changed it before, or zero.
	Last vclock.Place
}

// Key notes that a late event has changed a key.
func (l *LateChanges) Key(by vclock.Origin, last vclock.Place) { l.add(LateChange{by, true, last}) }

// Result notes that a late event has changed a result.
func (l *LateChanges) Result(by vclock.Origin, last vclock.Place) { l.add(LateChange{by, false, last}) }

func (l *LateChanges) add(c LateChange) {
	if l != nil {
		*l = append(*l, c)
	}
}
