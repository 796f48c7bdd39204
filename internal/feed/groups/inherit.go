package groups

import (
	"slices"

	"replicator/internal/base/member"
	"replicator/internal/event"
	"replicator/internal/journal"
	"replicator/internal/journal/consumers"
	"replicator/internal/mesh/membership"
	"replicator/vclock"
)

// A group with scope=home has passed over the events of other homes. When it inherits one, its cursor goes
// back to where that member's group stood, and Homes says how far each home's events had been read. So one
// pass delivers what nobody acknowledged, in order, and nothing that either group had.

// inheritedIn returns the removed members that this region answers for.
func (m *Manager) inheritedIn(roster *membership.Roster) (lost member.Set) {
	for _, t := range roster.Tenures {
		if t.Until != 0 && roster.Owner(t.Member) == m.self {
			lost = lost.Merge(member.Set{t.Member})
		}
	}
	return lost
}

// inherit needs the manager's lock. It can be repeated after a failure.
func (m *Manager) inherit(all []consumers.GroupEntry, roster *membership.Roster) error {
	lost := m.inheritedIn(roster)
	for _, other := range all {
		if lost.Has(other.Owner) && m.groups[other.ID] == nil {
			m.groups[other.ID] = m.newGroup(other.ID, m.adopted(other.Group), roster)
		}
	}
	for _, g := range m.sorted() {
		g.mu.Lock()
		err := g.inherit(all, lost, roster)
		g.mu.Unlock()
		if err != nil {
			return err
		}
	}
	m.roster = roster
	m.wake.Fire()
	return nil
}

// adopted returns a group with the settings of another region's, which has yet to take anything over.
func (m *Manager) adopted(other consumers.Group) consumers.Group {
	g := consumers.Group{
		Filter: other.Filter, Lease: other.Lease, MaxDeliveries: other.MaxDeliveries, DeadLetter: other.DeadLetter,
		Start: other.Start, Cursor: other.Cursor, Letters: m.lettersFromNow(), Adopted: true,
	}
	if g.Filter.Home != "" {
		g.Filter.Home = m.self.Region
	}
	return g
}

func (g *group) inherit(all []consumers.GroupEntry, lost member.Set, roster *membership.Roster) error {
	for _, other := range all {
		if other.ID == g.id && lost.Has(other.Owner) && !g.Inherited.Has(other.Owner) {
			if err := g.takeOver(other); err != nil {
				return err
			}
		}
	}
	for _, home := range lost.Without(g.Inherited) {
		if err := g.takeOverUnread(home, all); err != nil {
			return err
		}
	}
	g.roster = roster
	g.changed.Fire()
	return nil
}

// takeOver merges a removed member's group into this one. One that was made here, and reads every home, has all its events already.
func (g *group) takeOver(other consumers.GroupEntry) error {
	open, err := g.m.exceptionsOf(other)
	if err != nil {
		return err
	}
	if g.Filter.Home != "" || g.Adopted {
		g.goBack(homesOf(other.Group, other.Owner), other.Cursor)
		g.addUnloaded(open)
		g.Letters, g.Resent = g.Letters.Merge(other.Letters), append(g.Resent, other.Resent...)
		if g.Oldest == 0 || other.Oldest != 0 && other.Oldest < g.Oldest {
			g.Oldest = other.Oldest
		}
	}
	g.Inherited = g.Inherited.Merge(other.Inherited).Merge(member.Set{other.Owner})
	g.changeWhole()
	return nil
}

// takeOverUnread is for a removed member that had no group of this name. If no other reader of its took the
// group's events, nobody did, so the group reads them from its own start. Otherwise it has only what is yet to come.
func (g *group) takeOverUnread(home member.Member, all []consumers.GroupEntry) error {
	cursors, _, err := g.m.opts.Consumers.ListIfChanged(0)
	if err != nil {
		return err
	}
	hadGroup := slices.ContainsFunc(all, func(other consumers.GroupEntry) bool {
		return other.Stream == g.id.Stream && other.Owner == home && g.overlaps(other.Filter)
	})
	hadConsumer := slices.ContainsFunc(cursors, func(c consumers.Entry) bool {
		return c.Stream == g.id.Stream && c.Filter.Home == home.Region && g.overlaps(c.Filter)
	})
	if g.Filter.Home != "" && !g.Adopted && !hadGroup && !hadConsumer {
		start := g.Start
		if err := g.m.source().SkipTrimmed(g.id.Stream, &start); err != nil {
			return err
		}
		g.goBack([]consumers.HomeCursor{{Home: home, Cursor: start}}, start)
	}
	g.Inherited = g.Inherited.Merge(member.Set{home})
	g.changeWhole()
	return nil
}

// overlaps reports whether a reader of its own home's events takes any of the group's types.
func (g *group) overlaps(f consumers.Filter) bool {
	shared := slices.ContainsFunc(f.Types, func(t string) bool { return slices.Contains(g.Filter.Types, t) })
	return f.Home != "" && (shared || len(f.Types) == 0 || len(g.Filter.Types) == 0)
}

// goBack adds homes whose events have been read only up to a cursor.
func (g *group) goBack(homes []consumers.HomeCursor, to journal.Cursor) {
	if g.Filter.Home == "" {
		// Both had every event, so what either has read is acknowledged, or is an exception.
		g.Cursor = union(g.Cursor, to)
		return
	}
	g.Homes, g.Cursor = append(homesOf(g.Group, g.m.self), homes...), meet(g.Cursor, to)
}

// withOwnEvents returns an adopted group as if it had been made here before it inherited.
func withOwnEvents(g consumers.Group, self member.Member) consumers.Group {
	if len(g.Homes) > 0 {
		g.Homes = append(homesOf(g, self), consumers.HomeCursor{Home: self, Cursor: g.Start})
		g.Cursor = meet(g.Cursor, g.Start)
	}
	g.Adopted = false
	return g
}

// homesOf says how far a group has read the events of each home that it has.
func homesOf(g consumers.Group, owner member.Member) (homes []consumers.HomeCursor) {
	for _, h := range g.Homes {
		homes = append(homes, consumers.HomeCursor{Home: h.Home, Cursor: union(h.Cursor, g.Cursor)})
	}
	if len(homes) == 0 && !g.Adopted {
		homes = append(homes, consumers.HomeCursor{Home: owner, Cursor: g.Cursor})
	}
	return homes
}

func (g *group) homeOf(raw []byte, at vclock.Place) member.Member {
	if home := event.View(raw).Home(); home != nil {
		return g.roster.At(string(home), at.Stamp)
	}
	return g.roster.At(at.Origin.Region, at.Stamp)
}

// isUnread reports whether the scope has an event, and no group has read it for that home.
func (g *group) isUnread(raw []byte, at vclock.Place, dot vclock.Dot) bool {
	home := g.homeOf(raw, at)
	if g.roster.Owner(home) != g.m.self {
		return g.Filter.Home == ""
	}
	for len(g.Homes) > 0 {
		if i := slices.IndexFunc(g.Homes, func(h consumers.HomeCursor) bool { return h.Home == home }); i >= 0 {
			read := g.Homes[i].Cursor
			return !read.Clock.With(vclock.Dot{Seq: read.Position}).Has(dot)
		}
		if home == g.m.self {
			return false
		}
		home = g.roster.Heir(home)
	}
	return true
}

// forgetHomes ends a takeover once the cursor is past every home's.
func (g *group) forgetHomes() {
	isAhead := func(h consumers.HomeCursor) bool { return !covers(g.Cursor, h.Cursor) }
	if len(g.Homes) > 0 && !g.Adopted && !slices.ContainsFunc(g.Homes, isAhead) {
		g.Homes = nil
		g.changeWhole()
	}
}

func covers(c, other journal.Cursor) bool {
	return c.Position >= other.Position && c.Clock.Covers(other.Clock)
}

func union(c, other journal.Cursor) journal.Cursor {
	c.Clock, c.Position = c.Clock.Merge(other.Clock), max(c.Position, other.Position)
	return c
}

func meet(c, other journal.Cursor) journal.Cursor {
	c.Clock, c.Position = c.Clock.Meet(other.Clock), min(c.Position, other.Position)
	return c
}
