package await

import (
	"replicator/internal/base/member"
	"replicator/internal/base/problem"
	"replicator/internal/fold/derived"
	"replicator/internal/journal"
	"replicator/vclock"
)

// Attainable leaves out of a clock what was stranded with a removed member, and will never come.
func (w *Waiter) Attainable(c vclock.Clock) (attainable vclock.Clock) {
	roster := w.Members.Expected(w.Fold.Progress().Roster)
	held := w.Journal.Heads()
	for _, d := range c {
		if roster.Removed(member.Of(d.Origin)) {
			d.Seq = min(d.Seq, held.Of(d.Origin).Seq)
		}
		attainable = attainable.With(d)
	}
	return attainable
}

// ParseCursor reads a cursor, and makes sure that it comes from this mesh.
func (w *Waiter) ParseCursor(parameter, text string) (journal.Cursor, error) {
	c, err := journal.ParseCursor(text)
	if err != nil {
		return c, problem.New(problem.Invalid, "`%s` is %w", parameter, err)
	}
	// A node that leads holds all that its region has written. That is asked first, since a follower may come to lead.
	mayLag := w.Follows != nil && w.Follows()
	held, roster := w.Journal.Heads(), w.Fold.Progress().Roster
	for _, d := range c.Clock {
		m := member.Of(d.Origin)
		known := held.OfMember(m).Origin
		if m == member.Of(w.Self) {
			known = w.Self
		}
		// The addition of a later epoch may have yet to settle here.
		if !roster.Removed(m) && m.Epoch <= roster.Epoch && (!roster.Members.Has(m) || known.Region != "" && known != d.Origin) {
			return c, problem.New(problem.Invalid, "`%s` comes from another mesh, or from a data directory that has been replaced; start without it", parameter)
		}
		if d.Origin == w.Self && !held.Has(d) && !mayLag {
			return c, problem.New(problem.Invalid, "`%s` covers events of %s that it does not hold: its data directory was put back to an older copy", parameter, d.Origin.Region)
		}
	}
	return c, nil
}

// ParseStreamCursor is ParseCursor for a cursor that must belong to the given stream.
func (w *Waiter) ParseStreamCursor(parameter, text, stream string) (journal.Cursor, error) {
	c, err := w.ParseCursor(parameter, text)
	if err == nil && (c.Stream != journal.StreamTag(stream) || derived.Is(stream) != (c.Order == journal.Derived)) {
		err = problem.New(problem.Invalid, "`%s` belongs to another stream than %s; each stream has its own cursors", parameter, stream)
	}
	return c, err
}
