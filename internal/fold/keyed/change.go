package keyed

import (
	"replicator/conflict"
	"replicator/internal/event"
	"replicator/internal/journal/batch"
	"replicator/vclock"
)

// Change is one step of one key. The fold and the provisional view both go
// through it, so they cannot disagree.
type Change struct {
	Key   []byte
	Write conflict.Write
	Clock vclock.Clock
	// Twin is set for a second copy of an earlier write.
	Twin bool
	// Decision is set if the write is a person's decision.
	Decision *conflict.Decision
	// Author names the token that decided, if there was one.
	Author string

	claims bool
	// A stranded write has the dots of its earlier copies, and the stamp and clock of the first.
	copies     []vclock.Dot
	firstStamp vclock.Stamp
	firstClock vclock.Clock
}

// EventChange returns the change that the i-th event of b makes, given b's clock.
func EventChange(e *event.Event, b *batch.Batch, i int, clock vclock.Clock, twin bool) Change {
	c := Change{Key: e.Subject(), Write: conflict.Write{Place: b.Place(i), ID: e.Identity(), Event: e.Raw}, Clock: clock, Twin: twin, claims: isClaim(e)}
	if s := b.Stranded; s != nil {
		c.copies, c.firstStamp, c.firstClock = s.CopiesOf(i), s.Stamp, s.Clock
	}
	return c
}

// Apply changes r, and reports whether it may have.
func (c Change) Apply(r *conflict.Register, rule *conflict.Rule, horizon vclock.Stamp, semantics uint64) (_ conflict.Outcome, changed bool) {
	if c.Twin {
		return conflict.Outcome{}, c.addAliases(r)
	}
	before := *r
	// An old deletion counts as forgotten whether or not Tidy has come to it yet.
	at, deleted := r.Tombstone()
	forgotten := deleted && at.Stamp < horizon && c.Clock.Has(at.Dot)
	if forgotten {
		*r = conflict.New(cloudEvents)
	}
	var outcome conflict.Outcome
	switch {
	case c.Decision != nil:
		outcome = r.Resolve(rule, c.Write, *c.Decision)
	case c.claims && semantics > 1:
		outcome = c.applyClaim(r, rule)
	case c.copies == nil:
		outcome = r.ApplyLate(rule, c.Write, c.Write.Place.Stamp, nil, c.Clock)
	case semantics == 1:
		outcome = c.applyYielding(r, rule)
	default:
		outcome = r.ApplyLate(rule, c.Write, c.firstStamp, c.copies, c.firstClock)
	}
	if outcome.Refused == nil {
		return outcome, c.Decision != nil || lastApplied(r) == c.Write.Place
	}
	if forgotten {
		*r = before
	}
	return outcome, false
}

// lastApplied returns the place of the write that was put in force last, or zero.
func lastApplied(r *conflict.Register) (last vclock.Place) {
	for w := range r.Writes() {
		last = w.Place
	}
	return last
}

// addAliases makes a twin's dots stand for the write that it repeats.
func (c *Change) addAliases(r *conflict.Register) bool {
	changed := false
	for _, at := range c.copies {
		added := r.Alias(c.Write.ID, at)
		changed = changed || added
	}
	added := r.Alias(c.Write.ID, c.Write.Place.Dot)
	return changed || added
}
