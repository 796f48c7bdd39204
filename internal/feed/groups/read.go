package groups

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"replicator/internal/base/alarm"
	"replicator/internal/event"
	"replicator/internal/feed"
	"replicator/internal/journal"
	"replicator/internal/journal/consumers"
	"replicator/vclock"
)

// Window is how many unacknowledged events a group reads ahead to. So many may wait behind
// slow subjects before the other subjects wait too.
const Window = 10000

const (
	// readAtOnce bounds the events that one read looks at.
	readAtOnce = 1000
	// Events that wait are kept in memory up to so many bytes, in one group and in all. Others are read again.
	groupCache  = 8 << 20
	regionCache = 64 << 20
	// addedOnDelivery is about what delivery adds to an event.
	addedOnDelivery = 160
)

func (m *Manager) source() feed.Source {
	return feed.Source{Journal: m.opts.Journal, Fold: m.opts.Fold}
}

// read moves the cursor over the next events, and lines up those that the group selects. It reports whether it could go on.
func (g *group) read(ctx context.Context) (more bool, _ error) {
	if loaded, err := g.load(ctx); !loaded || g.open >= Window {
		return false, g.m.opts.StopIfDamaged(err)
	}
	filter := g.selection()
	page := feed.PageBuilder{MaxEvents: readAtOnce, MaxBytes: feed.MaxPageBytes, Cursor: g.Cursor}
	page.Visit = func(raw []byte, at vclock.Place) {
		g.moveCursor()
		if !filter.Matches(raw, at) {
			return
		}
		if dot := g.dotOf(at); g.Filter.Home == "" && len(g.Homes) == 0 || g.isUnread(raw, at, dot) {
			e := g.add(consumers.Exception{Dot: dot})
			g.describe(e, raw, at)
			g.touch(e)
			g.lineUp(e)
		}
	}
	err := g.m.source().Read(ctx, g.id.Stream, &page)
	g.Cursor = page.Cursor
	// A recorded cursor that is before a twin would show a gap once that is trimmed.
	if page.Twins > 0 {
		g.moveCursor()
	}
	g.forgetHomes()
	if errors.Is(err, journal.ErrTrimmed) {
		g.lose("events that it had yet to read")
		return true, g.m.source().SkipTrimmed(g.id.Stream, &g.Cursor)
	}
	return page.Full(), g.m.opts.StopIfDamaged(err)
}

// selection has the group's filter, apart from homes.
func (g *group) selection() feed.Filter {
	f := feed.Filter{Types: g.Filter.Types}
	if about := g.Filter.About; len(about) > 0 {
		f.About = func(stream string) bool { return slices.Contains(about, stream) }
	}
	return f
}

// dotOf leaves out the origin of a derived event, which is its home.
func (g *group) dotOf(at vclock.Place) vclock.Dot {
	if g.Cursor.Order == journal.Derived {
		return vclock.Dot{Seq: at.Seq}
	}
	return at.Dot
}

// describe fills in an entry from its event, and keeps that if there is room.
func (g *group) describe(e *entry, raw []byte, at vclock.Place) {
	e.stamp, e.subject, e.size = at.Stamp, hashOf(event.View(raw).Subject()), len(raw)+addedOnDelivery
	if g.cached+e.size <= groupCache && g.m.cached.Load()+int64(e.size) <= regionCache {
		e.event = delivered(e, raw, at)
		g.cached += e.size
		g.m.cached.Add(int64(e.size))
	}
}

func delivered(e *entry, raw []byte, at vclock.Place) []byte {
	if e.Letter {
		return slices.Clone(raw)
	}
	return event.AppendDelivered(make([]byte, 0, e.size), raw, at)
}

func (g *group) uncache(e *entry) {
	if e.event != nil {
		e.event = nil
		g.cached -= e.size
		g.m.cached.Add(-int64(e.size))
	}
}

// fetch calls use for each entry whose event the region still has.
func (g *group) fetch(ctx context.Context, entries []*entry, use func(e *entry, raw []byte, at vclock.Place)) error {
	var ofStream []*entry
	var dots []vclock.Dot
	for _, e := range entries {
		if !e.Letter {
			ofStream, dots = append(ofStream, e), append(dots, e.Dot)
			continue
		}
		l, found, err := g.m.letterAt(e.Dot)
		if err != nil {
			return g.m.opts.StopIfDamaged(err)
		}
		if found {
			use(e, l.Event, l.at)
		}
	}
	err := g.m.source().At(ctx, g.id.Stream, dots, func(i int, raw []byte, at vclock.Place) { use(ofStream[i], raw, at) })
	return g.m.opts.StopIfDamaged(err)
}

// eventsOf returns the events of entries as they are delivered, with nil for each that has been trimmed.
func (g *group) eventsOf(ctx context.Context, entries []*entry) ([][]byte, error) {
	events := make([][]byte, len(entries))
	var missing []*entry
	index := map[*entry]int{}
	for i, e := range entries {
		events[i] = e.event
		if e.event == nil {
			missing, index[e] = append(missing, e), i
		}
	}
	err := g.fetch(ctx, missing, func(e *entry, raw []byte, at vclock.Place) { events[index[e]] = delivered(e, raw, at) })
	return events, err
}

// load lines up the entries that a record named. It reports false while the fold has yet to compute them again.
func (g *group) load(ctx context.Context) (loaded bool, _ error) {
	if len(g.unloaded) == 0 {
		return true, nil
	}
	if g.Cursor.Order == journal.Derived {
		end, err := g.m.source().End(g.id.Stream, journal.Derived)
		if err != nil || slices.ContainsFunc(g.unloaded, func(e *entry) bool { return !e.Letter && e.Seq > end.Position }) {
			return false, err
		}
	}
	unwanted := map[*entry]bool{}
	err := g.fetch(ctx, g.unloaded, func(e *entry, raw []byte, at vclock.Place) {
		g.uncache(e)
		g.describe(e, raw, at)
		unwanted[e] = !g.wants(e, raw, at)
	})
	if err != nil {
		return false, err
	}
	var missing []*entry
	for _, e := range g.unloaded {
		isUnwanted, found := unwanted[e]
		if !found {
			missing = append(missing, e)
		}
		if found && !isUnwanted {
			g.lineUp(e)
		} else {
			e.subject = noSubject
			g.finish(e)
		}
	}
	g.unloaded = nil
	g.loseEntries(missing)
	return true, nil
}

// wants reports whether the filter selects an entry that was read under another.
func (g *group) wants(e *entry, raw []byte, at vclock.Place) bool {
	isHome := g.Filter.Home == "" || g.roster.Owner(g.homeOf(raw, at)) == g.m.self
	return e.Letter || isHome && g.selection().Matches(raw, at)
}

// dropUnwanted drops the entries that a changed filter does not select.
func (g *group) dropUnwanted(ctx context.Context) error {
	waiting := slices.DeleteFunc(slices.Clone(g.entries), func(e *entry) bool { return e.stamp == 0 || e.state >= dying })
	return g.fetch(ctx, waiting, func(e *entry, raw []byte, at vclock.Place) {
		if !g.wants(e, raw, at) {
			g.drop(e)
		}
	})
}

// dropTrimmed drops the entries whose events have passed retention.
func (g *group) dropTrimmed() error {
	start := journal.Cursor{Order: g.Cursor.Order}
	if err := g.m.source().SkipTrimmed(g.id.Stream, &start); err != nil {
		return err
	}
	trimmed := g.m.opts.Journal.Trimmed().Clock().With(vclock.Dot{Seq: start.Position})
	if len(g.unloaded) > 0 || slices.Equal(trimmed, g.trimmed) {
		return nil
	}
	g.trimmed = trimmed
	var gone []*entry
	for _, e := range g.entries {
		if trimmed.Has(e.Dot) && g.drop(e) {
			gone = append(gone, e)
		}
	}
	g.loseEntries(gone)
	return nil
}

// loseEntries reports entries whose events are gone. Those of a forked history are not lost, since salvage publishes them again.
func (g *group) loseEntries(gone []*entry) {
	cuts := g.m.opts.Journal.Cuts()
	if lost := slices.DeleteFunc(gone, func(e *entry) bool { return cuts.Void(e.Dot) }); len(lost) > 0 {
		g.lose(fmt.Sprintf("%d unacknowledged events", len(lost)))
	}
}

func (g *group) lose(what string) {
	g.Gaps++
	g.changeWhole()
	g.m.opts.Alarms.RaiseFor(noticeFor, alarm.GroupGap, labelOf(g.id),
		fmt.Sprintf("group %s of %s has lost %s: they have passed retention, and no worker will get them; it goes on from the oldest that is retained", g.id.Name, g.id.Stream, what))
}
