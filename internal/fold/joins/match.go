package joins

import (
	"bytes"
	"strconv"
	"strings"

	"replicator/internal/base/jsonout"
	"replicator/internal/base/reason"
	"replicator/internal/event"
	"replicator/internal/fold/derived"
	"replicator/internal/rules/expr"
	"replicator/vclock"
	"replicator/windowing"
)

// The types of the events in a join's stream.
const (
	TypeMatched   = "join.matched"
	TypeUnmatched = "join.unmatched"
)

// An event is matched, on arrival, with at most maxMatches partners, and in at most maxMatchBytes of output.
const (
	maxMatches    = 10_000
	maxMatchBytes = 32 << 20
)

// handfulBytes is how much of the output is gathered between two looks at whether the step is full.
const handfulBytes = stepBytes / 16

// deadline is the last time that a partner could have.
func (t *Task) deadline(e *entry) windowing.Time {
	if e.side == left {
		return e.time.Add(t.rule.Within)
	}
	return e.time
}

// keptUntil is the last watermark at which a rule with a lateness keeps an entry.
func (t *Task) keptUntil(e *entry) windowing.Time {
	return e.time.Add(t.rule.Within).Add(t.rule.Timing.Lateness)
}

func (t *Task) hasLateness() bool { return t.rule.Timing.Lateness != windowing.Unlimited }

// goesByLateness is false for an entry that is kept until it is below the horizon.
func (t *Task) goesByLateness(e *entry) bool { return t.hasLateness() && !e.exempt }

// expired reports whether an entry no longer counts. Being in the store does not decide
// that, since entries below the horizon are deleted at no deterministic moment.
func (t *Task) expired(e *entry) bool {
	if t.goesByLateness(e) {
		return t.keptUntil(e).Before(t.current.watermark)
	}
	return e.logTime < t.current.horizon
}

// arrive matches a new entry with those that are kept, and keeps it in turn. If the step
// is full before that, it returns false, and must be called for the same entry next.
func (t *Task) arrive(e *entry) (done bool) {
	oldest, matched := t.recall(e)
	a := &t.current.arrival
	more := t.matchPartners(e, a)
	if a.matches > 0 {
		if !matched || a.oldest < oldest {
			oldest, matched = a.oldest, true
		}
		t.table.setMatched(e, oldest)
	}
	if len(a.from) > 0 {
		return false
	}
	if more {
		t.reject(derived.Rejected, e, reason.TooManyMatches.With(
			"matches", strconv.Itoa(a.matches), "max_matches", strconv.Itoa(maxMatches), "max_mib", strconv.Itoa(maxMatchBytes>>20)))
	}
	*a = arrival{}
	t.keep(e, matched)
	return true
}

// keep stores an entry that has met its partners, or reports it as late.
func (t *Task) keep(e *entry, matched bool) {
	t.step.events += len(e.event) + overhead
	if t.goesByLateness(e) && t.expired(e) {
		t.reject(derived.Late, e, reason.JoinExpired.With())
		return
	}
	if t.Out.IsLarge(len(e.event)) {
		t.table.storeApart(e)
	}
	switch {
	case matched:
		t.retire(e)
	case t.hasLateness() && len(e.key) > 0 && t.deadline(e).Add(t.rule.Timing.Lateness).Before(t.current.watermark):
		// Its partner may have expired, so it is reported as late and not as unmatched.
		code := reason.PartnerMayBeGone
		if e.stranded {
			code = reason.StrandedInJoin
		}
		t.reject(derived.Late, e, code.With())
		t.retire(e)
	default:
		e.waiting = true
		t.table.put(e)
		t.table.arm(e, t.deadline(e))
	}
}

// matchPartners matches e with the kept entries, by time, and reports whether a limit left some out.
// It leaves a.from set if the step was full first.
func (t *Task) matchPartners(e *entry, a *arrival) (more bool) {
	if len(e.key) == 0 {
		return false
	}
	for {
		var partners []*entry
		partners, more = t.nextPartners(e, a)
		for _, p := range partners {
			t.match(e, p)
		}
		if len(a.from) == 0 || !t.step.whole && t.stepIsFull() {
			return more
		}
	}
}

// nextPartners returns a handful of partners, since the store cannot be written during a scan.
// Where it stops depends only on the partners, unless the step may end anywhere.
func (t *Task) nextPartners(e *entry, a *arrival) (partners []*entry, more bool) {
	size, last, from := 0, t.deadline(e), a.from
	a.from = nil
	t.table.scan(e.key, e.side.other(), last.Add(-t.rule.Within), last, from, func(key []byte, p *entry) bool {
		if p.at == e.at || t.expired(p) {
			t.step.passed += len(key) + len(p.event) + passCost
			if t.step.deferred && !t.step.whole && t.stepIsFull() {
				a.from = append(bytes.Clone(key), 0)
			}
			return a.from == nil
		}
		if size >= handfulBytes {
			a.from = bytes.Clone(key)
			return false
		}
		pair := e.size() + p.size()
		more = a.matches == maxMatches || a.bytes+pair > maxMatchBytes
		if more {
			return false
		}
		if a.matches == 0 || p.at.Stamp < a.oldest {
			a.oldest = p.at.Stamp
		}
		a.matches, a.bytes, size = a.matches+1, a.bytes+pair, size+pair+len(key)+overhead
		p.key, p.event = e.key, bytes.Clone(p.event)
		partners = append(partners, p)
		return true
	})
	return partners, more
}

func (t *Task) match(e, partner *entry) {
	l, r, changed := e, partner, partner.reported
	if e.side == right {
		l, r = r, l
	}
	var replaces []string
	for _, one := range []*entry{l, r} {
		if one.reported {
			replaces = append(replaces, one.name.String())
			t.table.setReported(one, false)
		}
	}
	if replaces != nil && e.logTime != e.at.Stamp && !t.reading {
		t.Late.Result(e.at.Origin, vclock.Place{})
	}
	out := derived.Event{
		ID:   derived.ID(TypeMatched, string(l.name[:]), string(r.name[:])),
		Type: TypeMatched, Subject: subjectOf(e), Time: e.logTime, Home: r.at.Origin.Region,
	}
	leftText, rightText := t.quote(&out, l), t.quote(&out, r)
	out.Data = jsonout.Object{}.Raw("left", leftText).Raw("right", rightText)
	if replaces != nil {
		out.Data = out.Data.Texts("replaces", replaces)
	}
	t.step.events += len(out.Data) + overhead
	t.Out.EmitOnce(Stream(t.name), e.at.Stamp, out)
	if partner.waiting {
		t.table.disarm(partner, t.deadline(partner))
		t.retire(partner)
	} else if changed {
		t.table.put(partner)
	}
}

// quote returns what stands for an entry's event in out. Whether the stream must store a large
// one differs between regions, so a step that all must end alike counts it every time.
func (t *Task) quote(out *derived.Event, e *entry) []byte {
	if !t.Out.IsLarge(e.size()) {
		return e.event
	}
	if !t.step.deferred {
		t.step.events += e.size()
	}
	return out.Refer(e.at, func() []byte {
		t.step.passed += e.size()
		return t.table.eventOf(e)
	})
}

// retire keeps an entry that waits for nothing, for the partners that may still come.
func (t *Task) retire(e *entry) {
	e.waiting = false
	t.table.put(e)
	if t.goesByLateness(e) {
		t.table.arm(e, t.keptUntil(e))
	} else {
		t.table.age(e)
	}
}

func (t *Task) reject(to string, e *entry, why *reason.Reason) {
	t.Out.Reject(to, t.name, t.selector(e.side).Stream, event.View(e.event), e.at, why.OnSide(e.side.String()))
}

func subjectOf(e *entry) string {
	if len(e.key) == 0 {
		return ""
	}
	return strings.Join(expr.SplitKey(e.key), "/")
}
