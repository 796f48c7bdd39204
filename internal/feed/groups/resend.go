package groups

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"replicator/internal/base/alarm"
	"replicator/internal/base/member"
	"replicator/internal/base/problem"
	"replicator/internal/base/wire"
	"replicator/internal/feed"
	"replicator/internal/journal"
	"replicator/internal/journal/consumers"
	"replicator/vclock"
)

const (
	// One call looks at so many letters of any group, or so many of their bytes.
	scanAtOnce      = 100_000
	scanBytesAtOnce = 256 << 20
	// maxResent bounds the letters that have been sent again while an older one has not.
	maxResent = 1000
)

// shelf is where a group's dead letters begin. It is never changed, so it can be read without the group's lock.
type shelf struct {
	id     ID
	from   vclock.Clock
	resent []vclock.Dot
}

func (g *group) shelf() shelf { return shelf{g.id, g.Letters, g.Resent} }

func (s shelf) has(l letter) bool {
	return l.ID == s.id && s.from.Get(l.at.Origin) > 0 && !s.from.Has(l.at.Dot) && !slices.Contains(s.resent, l.at.Dot)
}

func (m *Manager) shelfOf(id ID) (shelf, error) {
	g, err := m.open(id)
	if err != nil {
		return shelf{}, err
	}
	defer g.mu.Unlock()
	return g.shelf(), nil
}

// walk offers take the letters of a shelf, oldest first for each region. It goes on to the next region when take
// returns false. It returns what it has passed, and whether it ended early since it has looked at so many.
func (m *Manager) walk(s shelf, take func(letter) bool) (passed vclock.Clock, tired bool, _ error) {
	passed = s.from
	looked, bytes := 0, 0
	for _, after := range s.from {
		end, err := m.scanLetters(after, func(l letter) bool {
			looked++
			bytes += len(l.Event)
			tired = looked > scanAtOnce || bytes > scanBytesAtOnce
			return !tired && (!s.has(l) || take(l))
		})
		if err != nil {
			return nil, false, m.opts.StopIfDamaged(err)
		}
		passed = passed.With(end)
	}
	return passed, tired, nil
}

// DeadLetters returns a page of the dead letters that have not been sent again.
func (m *Manager) DeadLetters(id ID, page string, limit int) (wire.DeadLetters, error) {
	out := wire.DeadLetters{DeadLetters: []wire.DeadLetter{}}
	s, err := m.shelfOf(id)
	if err := cmp.Or(feed.CheckLimit(limit), err); err != nil {
		return out, err
	}
	if page != "" {
		c, err := journal.ParseCursor(page)
		if err != nil || c.Stream != journal.StreamTag(labelOf(id)) {
			return out, problem.New(problem.Invalid, "`page` is not the `next` of an earlier answer; pass one exactly as it was received")
		}
		s.from = s.from.Merge(slices.DeleteFunc(c.Clock, func(d vclock.Dot) bool { return s.from.Get(d.Origin) == 0 }))
	}
	size, full := 0, false
	passed, tired, err := m.walk(s, func(l letter) bool {
		size += len(l.Event) + len(l.Reason)
		full = len(out.DeadLetters) == cmp.Or(limit, feed.DefaultLimit) || size > MaxBytes && len(out.DeadLetters) > 0
		if !full {
			out.DeadLetters = append(out.DeadLetters, wire.DeadLetter{
				ID: nameOf(l.at.Dot), Time: l.at.Stamp.Time(), Deliveries: l.Deliveries, Reason: l.Reason, Event: slices.Clone(l.Event),
			})
		}
		return !full
	})
	if full || tired {
		out.Next = journal.Cursor{Order: journal.Live, Stream: journal.StreamTag(labelOf(id)), Clock: passed}.String()
	}
	return out, err
}

// nameOf returns a letter's id.
func nameOf(d vclock.Dot) string { return prefixOf(d.Origin) + strconv.FormatUint(d.Seq, 10) }

func prefixOf(o vclock.Origin) string { return fmt.Sprintf("%s.%d.", o.Region, member.Of(o).Epoch) }

// Resend gives dead letters to their group again, each with all its deliveries and behind the group's other
// events of its subject. It takes no more than the group's window has room for.
func (m *Manager) Resend(id ID, r wire.Resend) (wire.Resent, error) {
	if r.All == (len(r.IDs) > 0) || len(r.IDs) > maxResent {
		return wire.Resent{}, problem.New(problem.Invalid, "give either `all`, or the `ids` of up to %d dead letters", maxResent)
	}
	s, err := m.shelfOf(id)
	if err != nil {
		return wire.Resent{}, err
	}
	if r.All {
		return m.resendAll(s, cmp.Or(r.Until, m.opts.Journal.Heads().Stamp().Time()))
	}
	return m.resendNamed(s, r.IDs)
}

func (m *Manager) resendAll(s shelf, until time.Time) (wire.Resent, error) {
	out := wire.Resent{Unknown: []string{}, Until: until}
	var letters []letter
	passed, tired, err := m.walk(s, func(l letter) bool {
		if l.at.Stamp.Time().After(until) {
			return false
		}
		out.More = len(letters) == Window
		if !out.More {
			l.Event = nil
			letters = append(letters, l)
		}
		return !out.More
	})
	if err != nil {
		return out, err
	}
	out.More = out.More || tired
	g, err := m.open(s.id)
	if err != nil {
		return out, err
	}
	defer g.mu.Unlock()
	if room := max(0, Window-g.open); len(letters) > room {
		letters, passed, out.More = letters[:room], nil, true
	}
	out.Sent = g.resend(letters)
	for _, l := range letters {
		passed = passed.With(l.at.Dot)
	}
	g.passLetters(passed)
	if !out.More && !g.lettersRefused {
		m.opts.Alarms.Set(alarm.GroupDeadLetters, labelOf(g.id), "")
	}
	return out, g.save()
}

func (m *Manager) resendNamed(s shelf, names []string) (wire.Resent, error) {
	out := wire.Resent{Unknown: []string{}}
	var letters []letter
	for _, name := range names {
		l, found, err := m.letterNamed(s, name)
		if err != nil {
			return out, m.opts.StopIfDamaged(err)
		}
		if found {
			l.Event = nil
			letters, s.resent = append(letters, l), append(slices.Clip(s.resent), l.at.Dot)
		} else {
			out.Unknown = append(out.Unknown, name)
		}
	}
	remain := false
	passed, tired, err := m.walk(s, func(letter) bool {
		remain = true
		return false
	})
	if err != nil {
		return out, err
	}
	if len(slices.DeleteFunc(slices.Clone(s.resent), passed.Has)) > maxResent {
		return out, problem.New(problem.Conflict, "%d dead letters would have been sent again ahead of an older one, which is the limit; send the oldest again too, or all", maxResent)
	}
	g, err := m.open(s.id)
	if err != nil {
		return out, err
	}
	defer g.mu.Unlock()
	if len(letters) > 0 && g.open >= Window {
		return out, problem.New(problem.Busy, "group %s has %d unacknowledged events, which is the limit; try again once its workers have taken some", g.id.Name, g.open)
	}
	out.Sent = g.resend(letters)
	for _, l := range letters {
		g.Resent = append(slices.Clip(g.Resent), l.at.Dot)
	}
	g.passLetters(passed)
	if !remain && !tired && !g.lettersRefused {
		m.opts.Alarms.Set(alarm.GroupDeadLetters, labelOf(g.id), "")
	}
	return out, g.save()
}

func (m *Manager) letterNamed(s shelf, name string) (_ letter, found bool, _ error) {
	for _, d := range s.from {
		number, matches := strings.CutPrefix(name, prefixOf(d.Origin))
		if seq, err := strconv.ParseUint(number, 10, 64); matches && err == nil && seq > d.Seq {
			l, found, err := m.letterAt(vclock.Dot{Origin: d.Origin, Seq: seq})
			return l, found && s.has(l), err
		}
	}
	return letter{}, false, nil
}

// resend adds the letters that no other call has sent again meanwhile, and returns how many.
func (g *group) resend(letters []letter) int {
	var open []consumers.Exception
	for _, l := range letters {
		if g.shelf().has(l) {
			open = append(open, consumers.Exception{Dot: l.at.Dot, Letter: true})
		}
	}
	g.addUnloaded(open)
	g.changeWhole()
	g.changed.Fire()
	return len(open)
}

// passLetters moves the start of the dead letters over some that have all been sent again.
func (g *group) passLetters(passed vclock.Clock) {
	g.Letters = g.Letters.Merge(passed)
	g.Resent = slices.DeleteFunc(slices.Clone(g.Resent), g.Letters.Has)
}
