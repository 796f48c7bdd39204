package freshness

import (
	"slices"

	"replicator/internal/base/wire"
	"replicator/internal/journal/consumers"
)

// readGroups measures every region's groups by their records, as it does consumers. Another region's is
// named NAME@REGION. Those of a removed member are its heir's by now.
func (m *Meter) readGroups() error {
	roster := m.progress.Roster
	if roster.Epoch != m.groupsEpoch {
		m.groupsEpoch, m.groupsVersion = roster.Epoch, 0
	}
	all, version, err := m.opts.Consumers.Groups.ListIfChanged(m.groupsVersion)
	if err != nil || version == m.groupsVersion {
		return err
	}
	listed := map[*reader]bool{}
	for _, e := range all {
		if !roster.Removed(e.Owner) {
			listed[m.readGroup(e)] = true
		}
	}
	for _, s := range m.streams {
		had := len(s.groups)
		s.groups = slices.DeleteFunc(s.groups, func(r *reader) bool { return !listed[r] })
		s.unchanged = s.unchanged && len(s.groups) == had
	}
	m.groupsVersion = version
	return nil
}

func (m *Meter) readGroup(e consumers.GroupEntry) *reader {
	name := e.Name
	if e.Owner.Region != m.opts.Region {
		name += "@" + e.Owner.Region
	}
	s := m.stream(e.Stream)
	r := readerIn(&s.groups, wire.QueueGroup, name)
	s.unchanged = s.unchanged && e.Last == r.record
	r.record, r.region, r.unacknowledged = e.Last, e.Owner.Region, e.Oldest
	r.moveTo(e.Cursor)
	m.setFilter(&r.backlog, e.Filter)
	return r
}
