package groups

import (
	"slices"

	"replicator/internal/journal/consumers"
	"replicator/internal/mesh/membership"
	"replicator/vclock"
)

// load reads this region's groups from their records, if it has not, and takes over those that the roster leaves to it.
// It needs the manager's lock.
func (m *Manager) load(roster *membership.Roster) error {
	all, _, err := m.opts.Consumers.Groups.ListIfChanged(0)
	if err != nil {
		return err
	}
	if m.groups == nil {
		own := map[ID]*group{}
		for _, recorded := range all {
			if recorded.Owner != m.self {
				continue
			}
			open, err := m.exceptionsOf(recorded)
			if err != nil {
				return err
			}
			own[recorded.ID] = m.newGroup(recorded.ID, recorded.Group, roster)
			own[recorded.ID].addUnloaded(open)
		}
		m.groups = own
	}
	return m.inherit(all, roster)
}

// exceptionsOf leaves out those whose dead letters were stored just before a crash, and so have no record of their end.
func (m *Manager) exceptionsOf(recorded consumers.GroupEntry) ([]consumers.Exception, error) {
	open, err := m.opts.Consumers.Groups.Exceptions(recorded.GroupID)
	if err != nil || len(open) == 0 {
		return nil, err
	}
	dead := map[vclock.Dot]bool{}
	_, err = m.scanLetters(recorded.Last, func(l letter) bool {
		if l.ID == recorded.ID {
			dead[l.Of] = true
		}
		return true
	})
	return slices.DeleteFunc(open, func(e consumers.Exception) bool { return dead[e.Dot] }), err
}

// addUnloaded adds the exceptions that the group does not have.
func (g *group) addUnloaded(open []consumers.Exception) {
	has := make(map[vclock.Dot]bool, g.open)
	for _, e := range g.entries {
		has[e.Dot] = has[e.Dot] || e.state != closed
	}
	for _, x := range open {
		if has[x.Dot] {
			continue
		}
		e := g.add(x)
		e.reason, e.alone = reasonUnknown, x.Failures > 1
		g.touch(e)
		g.unloaded = append(g.unloaded, e)
	}
}
