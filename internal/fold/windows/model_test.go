package windows_test

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"time"
	_ "time/tzdata"

	"replicator/vclock"
)

// The model is slow and obvious, and uses nothing of the engine's.

// usage is one published event.
type usage struct {
	id, kind, subject, model, user string
	// amount is JSON, or empty if it is absent.
	amount string
	free   bool
	time   time.Time
	at     vclock.Place
}

func (u usage) number() (*big.Rat, bool) { return new(big.Rat).SetString(strings.Trim(u.amount, `"`)) }

func (u usage) malformed() bool { return u.amount == `"many"` || u.amount == "1e999999" }

// spec is a window rule over the stream "usage".
type spec struct {
	size, slide, gap time.Duration
	unit             string
	zone             *time.Location

	filtered, byModel, countOnly bool
	// A lateness of zero is unlimited.
	outOfOrder, idle, lateness time.Duration
}

func (s spec) yaml() string {
	ms := func(d time.Duration) string { return fmt.Sprint(d.Milliseconds(), "ms") }
	parts := []string{"stream: usage", "out_of_order: " + ms(s.outOfOrder), "idle_after: " + ms(cmp.Or(s.idle, time.Minute))}
	add := func(wanted bool, part string) {
		if wanted {
			parts = append(parts, part)
		}
	}
	add(s.gap > 0, "session: "+ms(s.gap))
	add(s.unit != "", fmt.Sprintf("calendar: {unit: %s, zone: %s}", s.unit, s.zone))
	add(s.size > 0 && s.slide == 0, "tumbling: "+ms(s.size))
	add(s.slide > 0, fmt.Sprintf("sliding: {size: %s, slide: %s}", ms(s.size), ms(s.slide)))
	add(s.filtered, `types: [call], where: 'data.plan != "free"'`)
	add(s.byModel, "key: [subject, data.model]")
	add(s.lateness > 0, "lateness: "+ms(s.lateness))
	add(s.countOnly, "aggregates: {n: count}")
	add(!s.countOnly, "aggregates: {n: count, sum: sum(data.amount), min: min(data.amount), max: max(data.amount), "+
		"avg: avg(data.amount), users: distinct(data.user), last: latest(data.user)}")
	return "{" + strings.Join(parts, ", ") + "}"
}

type span struct{ start, end time.Time }

func (a span) overlaps(b span) bool { return a.start.Before(b.end) && b.start.Before(a.end) }

func (s spec) spans(t time.Time) (all []span) {
	if s.unit != "" {
		y, m, d := t.In(s.zone).Date()
		years, months, days := 0, 0, 1
		switch s.unit {
		case "week":
			d, days = d-(int(t.In(s.zone).Weekday())+6)%7, 7
		case "month":
			d, months, days = 1, 1, 0
		case "year":
			m, d, years, days = 1, 1, 1, 0
		}
		start := time.Date(y, m, d, 0, 0, 0, 0, s.zone)
		return []span{{start.UTC(), start.AddDate(years, months, days).UTC()}}
	}
	slide := cmp.Or(s.slide, s.size)
	for start := time.UnixMilli(t.UnixMilli() - t.UnixMilli()%slide.Milliseconds()).UTC(); start.Add(s.size).After(t); start = start.Add(-slide) {
		all = append(all, span{start, start.Add(s.size)})
	}
	return all
}

func (s spec) sealed(end, watermark time.Time) bool {
	return s.lateness > 0 && !watermark.Before(end.Add(s.lateness))
}

func decimal(r *big.Rat) string {
	return `"` + strings.TrimSuffix(strings.TrimRight(r.FloatString(18), "0"), ".") + `"`
}

func halfEven(r *big.Rat) *big.Rat {
	scale := big.NewInt(1e18)
	floor, rest := new(big.Int).DivMod(new(big.Int).Mul(r.Num(), scale), r.Denom(), new(big.Int))
	if c := rest.Lsh(rest, 1).Cmp(r.Denom()); c > 0 || c == 0 && floor.Bit(0) == 1 {
		floor.Add(floor, big.NewInt(1))
	}
	return new(big.Rat).SetFrac(floor, scale)
}

func (s spec) values(events []usage) string {
	if s.countOnly {
		return fmt.Sprintf(`{"n":"%d"}`, len(events))
	}
	var amounts []*big.Rat
	sum, users, least, most, avg, last := new(big.Rat), map[string]bool{}, "null", "null", "null", "null"
	for _, u := range slices.SortedFunc(slices.Values(events), func(a, b usage) int { return cmp.Or(a.time.Compare(b.time), a.at.Compare(b.at)) }) {
		if n, ok := u.number(); ok {
			amounts = append(amounts, n)
			sum.Add(sum, n)
		}
		if u.user != "" {
			users[u.user], last = true, `"`+u.user+`"`
		}
	}
	if len(amounts) > 0 {
		least, most = decimal(slices.MinFunc(amounts, (*big.Rat).Cmp)), decimal(slices.MaxFunc(amounts, (*big.Rat).Cmp))
		avg = decimal(halfEven(new(big.Rat).Quo(sum, big.NewRat(int64(len(amounts)), 1))))
	}
	return fmt.Sprintf(`{"n":"%d","sum":%s,"min":%s,"max":%s,"avg":%s,"users":"%d","last":%s}`, len(events), decimal(sum), least, most, avg, len(users), last)
}

type group struct {
	span
	key    []string
	events []usage
	// emitted is one more than its revision, and changed says that another is due.
	emitted uint64
	changed bool
}

// outcome is what a rule makes of some events.
type outcome struct {
	spec
	groups         []*group
	late, rejected []string
	watermark      time.Time
	emissions      int
}

// compute takes the first copy of each event that held covers. Idleness counts from began.
func (s spec) compute(all []usage, held vclock.Clock, members []string, began, now time.Time) *outcome {
	o, seen := &outcome{spec: s}, map[string]bool{}
	latest, heard := map[string]time.Time{}, map[string]time.Time{}
	advance := func(now time.Time) {
		var marks []time.Time
		for _, m := range members {
			if now.Sub(cmp.Or(heard[m], began)) >= cmp.Or(s.idle, time.Minute) {
				marks = append(marks, now)
			} else {
				marks = append(marks, latest[m])
			}
		}
		o.watermark = later(o.watermark, slices.MinFunc(marks, time.Time.Compare).Add(-s.outOfOrder))
		o.emit()
	}
	all = slices.SortedFunc(slices.Values(all), func(a, b usage) int { return a.at.Compare(b.at) })
	for i, u := range all {
		if !held.Has(u.at.Dot) {
			continue
		}
		stamp, region := u.at.Stamp.Time(), u.at.Origin.Region
		if i == 0 || all[i-1].at.Stamp != u.at.Stamp || all[i-1].at.Origin != u.at.Origin {
			o.emit()
			advance(stamp)
		}
		switch {
		case seen[u.id], s.filtered && (u.kind != "call" || u.free):
		case u.malformed() && !s.countOnly:
			o.rejected = append(o.rejected, u.id)
		default:
			if !o.add(u) {
				o.late = append(o.late, u.id)
			}
			if u.time.After(o.watermark) {
				latest[region], heard[region] = later(latest[region], earlier(u.time, stamp)), stamp
			}
		}
		seen[u.id] = true
	}
	o.emit()
	advance(now)
	slices.SortFunc(o.groups, func(a, b *group) int { return cmp.Or(slices.Compare(a.key, b.key), a.start.Compare(b.start)) })
	return o
}

func later(a, b time.Time) time.Time   { return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare) }
func earlier(a, b time.Time) time.Time { return slices.MinFunc([]time.Time{a, b}, time.Time.Compare) }

func (o *outcome) emit() {
	for _, g := range o.groups {
		if g.changed && !o.watermark.Before(g.end) {
			g.emitted, g.changed = g.emitted+1, false
			o.emissions++
		}
	}
}

// add reports whether the event was in time for all its windows.
func (o *outcome) add(u usage) (inTime bool) {
	key := []string{u.subject}
	if o.byModel {
		key = append(key, u.model)
	}
	if o.gap > 0 {
		return o.addToSession(u, key)
	}
	inTime = true
	for _, s := range o.spans(u.time) {
		if o.sealed(s.end, o.watermark) {
			inTime = false
			continue
		}
		i := slices.IndexFunc(o.groups, func(g *group) bool { return g.span == s && slices.Equal(g.key, key) })
		if i < 0 {
			i, o.groups = len(o.groups), append(o.groups, &group{span: s, key: key})
		}
		o.groups[i].events, o.groups[i].changed = append(o.groups[i].events, u), true
	}
	return inTime
}

// addToSession refuses an event that would change a sealed session, or that is
// too late to make its own and does not lie inside another.
func (o *outcome) addToSession(u usage, key []string) (inTime bool) {
	own := span{u.time, u.time.Add(o.gap)}
	joined, inside := &group{span: own, key: key, events: []usage{u}, changed: true}, false
	joins := func(g *group) bool { return g.overlaps(own) && slices.Equal(g.key, key) }
	for _, g := range o.groups {
		if !joins(g) {
			continue
		}
		if o.sealed(g.end, o.watermark) {
			return false
		}
		joined.span = span{earlier(joined.start, g.start), later(joined.end, g.end)}
		joined.events, joined.emitted = append(joined.events, g.events...), max(joined.emitted, g.emitted)
		inside = inside || !u.time.Before(g.start)
	}
	if !inside && o.sealed(own.end, o.watermark) {
		return false
	}
	o.groups = append(slices.DeleteFunc(o.groups, joins), joined)
	return true
}
