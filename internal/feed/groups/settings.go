package groups

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"replicator/internal/base/alarm"
	"replicator/internal/base/problem"
	"replicator/internal/base/units"
	"replicator/internal/base/wire"
	"replicator/internal/event"
	"replicator/internal/feed"
	"replicator/internal/feed/await"
	"replicator/internal/fold/derived"
	"replicator/internal/journal"
	"replicator/internal/journal/consumers"
	"replicator/internal/mesh/versions"
	"replicator/vclock"
)

const (
	// DefaultLease and DefaultDeliveries are for a group whose settings have never named them.
	DefaultLease      = 10 * time.Second
	DefaultDeliveries = 5

	minLease = 10 * time.Millisecond
	maxLease = 12 * time.Hour
	// MaxDeliveries bounds max_deliveries.
	MaxDeliveries = 10000
)

// Settings makes or changes a group. What it leaves out stays as it is, or else has its default.
type Settings struct {
	wire.GroupSettings
	// About, if set, selects the events of a sys. stream by the stream that they are about.
	About []string
}

// Check refuses settings that no group of the given name can have.
func (s Settings) Check(id ID) error {
	_, err := s.applyTo(consumers.Group{}, id, "")
	return err
}

// applyTo returns a group with the settings, apart from its order and its start.
func (s Settings) applyTo(g consumers.Group, id ID, region string) (consumers.Group, error) {
	err := cmp.Or(checkID(id), checkChoice("scope", s.Scope, "all", "home"), checkChoice("order", s.Order, "live", "settled"),
		checkChoice("from", s.From, "start", "end"), checkTypes(s.Types), checkDeadLetter(s.DeadLetter, id.Stream))
	if err != nil {
		return g, err
	}
	if s.MaxDeliveries < 0 || s.MaxDeliveries > MaxDeliveries {
		return g, problem.New(problem.Invalid, "`max_deliveries` must be from 1 to %d", MaxDeliveries)
	}
	if s.Lease != "" {
		g.Lease, err = units.ParseDuration(s.Lease)
		if err != nil {
			return g, problem.New(problem.Invalid, "`lease`: %w", err)
		}
		if g.Lease < minLease || g.Lease > maxLease {
			return g, problem.New(problem.Invalid, "`lease` must be from %s to %s", units.FormatDuration(minLease), units.FormatDuration(maxLease))
		}
	}
	if s.Types != nil {
		g.Filter.Types = slices.Compact(slices.Sorted(slices.Values(s.Types)))
	}
	switch s.Scope {
	case "home":
		g.Filter.Home = region
	case "all":
		g.Filter.Home = ""
	}
	if s.About != nil {
		g.Filter.About = s.About
	}
	g.Lease = cmp.Or(g.Lease, DefaultLease)
	g.MaxDeliveries = cmp.Or(s.MaxDeliveries, g.MaxDeliveries, DefaultDeliveries)
	g.DeadLetter = cmp.Or(s.DeadLetter, g.DeadLetter, derived.Rejected)
	return g, nil
}

func checkChoice(name, value string, options ...string) error {
	if value == "" || slices.Contains(options, value) {
		return nil
	}
	return problem.New(problem.Invalid, "`%s` is %.80q; use %s", name, value, strings.Join(options, " or "))
}

func checkTypes(types []string) error {
	if slices.Contains(types, "") {
		return problem.New(problem.Invalid, "`types` has an empty type; give an empty list for every type")
	}
	if size := len(strings.Join(types, ",")); size > wire.MaxConsumerTypes {
		return problem.New(problem.Invalid, "`types` has %d bytes, and a group keeps at most %d; name fewer", size, wire.MaxConsumerTypes)
	}
	return nil
}

func checkDeadLetter(to, stream string) error {
	switch {
	case to == "", to == derived.Rejected:
		return nil
	case to == stream:
		return problem.New(problem.Invalid, "`dead_letter` is the group's own stream, so it would get its dead letters back; name another")
	case event.IsReserved(to):
		return problem.New(problem.Invalid, "`dead_letter` is %.80q, which cannot be published to; name %s, or a stream of your own", to, derived.Rejected)
	}
	return feed.CheckName("dead_letter stream", to)
}

func (s Settings) order(stream string, otherwise journal.Order) journal.Order {
	switch {
	case derived.Is(stream):
		return journal.Derived
	case s.Order == "settled":
		return journal.Settled
	case s.Order == "live":
		return journal.Live
	}
	return otherwise
}

// Put makes or changes a group, and returns once that is on disk. In a new mesh it waits for
// format 2 up to the limit of after, and any other mesh without that format refuses.
func (m *Manager) Put(ctx context.Context, id ID, s Settings, after await.After) (wire.Group, error) {
	if err := s.Check(id); err != nil {
		return wire.Group{}, err
	}
	if err := m.opts.AwaitVersions(ctx, versions.Second(), "a group", after.Limit()); err != nil {
		return wire.Group{}, err
	}
	if err := m.opts.AwaitCursor(ctx, after, s.order(id.Stream, journal.Live) != journal.Live); err != nil {
		return wire.Group{}, err
	}
	g, err := m.openOrMake(id, s)
	if err != nil {
		return wire.Group{}, err
	}
	defer g.mu.Unlock()
	if err := g.change(ctx, s); err != nil {
		return wire.Group{}, err
	}
	err = g.save()
	return g.summary(), err
}

// openOrMake returns a group with its lock held.
func (m *Manager) openOrMake(id ID, s Settings) (*group, error) {
	if err := m.lock(); err != nil {
		return nil, err
	}
	g, err := m.findOrMake(id, s)
	m.mu.Unlock()
	if err != nil {
		return nil, err
	}
	g.mu.Lock()
	if g.deleted {
		g.mu.Unlock()
		return nil, problem.New(problem.Busy, "group %s of %s is being deleted; try again", id.Name, id.Stream)
	}
	return g, nil
}

// findOrMake needs the manager's lock.
func (m *Manager) findOrMake(id ID, s Settings) (*group, error) {
	if g := m.groups[id]; g != nil {
		return g, nil
	}
	if len(m.groups) >= Max {
		return nil, problem.New(problem.Invalid, "%s would be one more than the limit of %d groups in a region; delete one that is no longer used", id.Name, Max)
	}
	state, err := s.applyTo(consumers.Group{}, id, m.self.Region)
	if err != nil {
		return nil, err
	}
	state.Start, err = m.startOf(id.Stream, s.order(id.Stream, journal.Live), s.From)
	if err != nil {
		return nil, err
	}
	state.Cursor, state.Inherited, state.Letters = state.Start, m.inheritedIn(m.roster), m.lettersFromNow()
	m.groups[id] = m.newGroup(id, state, m.roster)
	return m.groups[id], nil
}

func (m *Manager) lettersFromNow() vclock.Clock {
	return vclock.Clock{{Origin: m.opts.Self, Seq: max(1, m.opts.Journal.Heads().Of(m.opts.Self).Seq)}}
}

func (m *Manager) startOf(stream string, order journal.Order, from string) (journal.Cursor, error) {
	if from == "end" {
		return m.source().End(stream, order)
	}
	start := journal.Cursor{Order: order}
	err := m.source().SkipTrimmed(stream, &start)
	return start, err
}

func (g *group) change(ctx context.Context, s Settings) error {
	if s.order(g.id.Stream, g.Cursor.Order) != g.Cursor.Order {
		return problem.New(problem.Conflict, "group %s of %s reads in %s order, which cannot change; delete it first, or make another", g.id.Name, g.id.Stream, g.summary().Order)
	}
	next, err := s.applyTo(g.Group, g.id, g.m.self.Region)
	if err != nil {
		return err
	}
	sameFilter := next.Filter.Equal(g.Filter)
	if sameFilter && next.Lease == g.Lease && next.MaxDeliveries == g.MaxDeliveries && next.DeadLetter == g.DeadLetter && !g.Adopted {
		return nil
	}
	if g.Adopted {
		next.Start, err = g.m.startOf(g.id.Stream, g.Cursor.Order, s.From)
		if err != nil {
			return err
		}
		next = withOwnEvents(next, g.m.self)
	}
	g.Group = next
	g.changeWhole()
	if sameFilter {
		return nil
	}
	return g.dropUnwanted(ctx)
}

// Get describes a group.
func (m *Manager) Get(id ID) (wire.Group, error) {
	g, err := m.open(id)
	if err != nil {
		return wire.Group{}, err
	}
	defer g.mu.Unlock()
	g.expire()
	return g.summary(), nil
}

func (g *group) summary() wire.Group {
	out := wire.Group{
		Stream: g.id.Stream, Name: g.id.Name, Region: g.m.self.Region,
		Types: append([]string{}, g.Filter.Types...), Scope: "all", Order: "settled",
		Lease: units.FormatDuration(g.Lease), MaxDeliveries: g.MaxDeliveries, DeadLetter: g.DeadLetter,
		Unacknowledged: g.open, Leased: len(g.leases), Gaps: g.Gaps,
	}
	if g.Filter.Home != "" {
		out.Scope = "home"
	}
	if g.Cursor.Order == journal.Live {
		out.Order = "live"
	}
	return out
}

// Delete forgets a group, with its leases and the list of its dead letters. There need not be one.
func (m *Manager) Delete(id ID) error {
	g, err := m.open(id)
	if problem.KindOf(err) == problem.NotFound {
		return nil
	} else if err != nil {
		return err
	}
	g.deleted = true
	g.changeWhole()
	err = g.save()
	if err != nil {
		g.deleted = false
		g.mu.Unlock()
		return err
	}
	for _, e := range g.entries {
		g.uncache(e)
	}
	g.mu.Unlock()
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.groups, id)
	m.opts.Alarms.Set(alarm.GroupGap, labelOf(id), "")
	m.opts.Alarms.Set(alarm.GroupDeadLetters, labelOf(id), "")
	return nil
}
