package windows

import (
	"crypto/sha256"
	"errors"
	"fmt"

	"replicator/internal/event"
	"replicator/internal/rules"
	"replicator/vclock"
	"replicator/windowing"
)

// sampler reads what one event gives to a rule. The fold, the provisional view
// and explanations all go through it. Its fields describe the last event read.
type sampler struct {
	rule *rules.Window

	key    []byte
	time   windowing.Time
	pane   windowing.Span
	spans  []windowing.Span
	values []windowing.Value
}

// one is the field of an aggregate that has no path.
var one = []byte("1")

var errOutOfRange = errors.New("its window would reach outside the years 0001 to 9999")

// read reports whether the rule selects e. An error says why e cannot be aggregated.
func (s *sampler) read(e *event.Event, at vclock.Place) (selected bool, err error) {
	selected, err = s.rule.Input.Matches(e, at.Origin.Region)
	if !selected || err != nil {
		return false, err
	}
	s.key, _, err = s.rule.Input.AppendKey(s.key[:0], e, at.Origin.Region)
	if err != nil {
		return false, err
	}
	s.values = s.values[:0]
	for i := range s.rule.Aggregates {
		a, field := &s.rule.Aggregates[i], one
		if a.Path != nil {
			field = a.Path.Get(e, at.Origin.Region)
		}
		v, err := a.Func.Read(field)
		if err != nil {
			return false, fmt.Errorf("%s of %s: %w", a.Path, a.Name, err)
		}
		s.values = append(s.values, v)
	}

	if t, ok := e.Time(); ok {
		s.time = windowing.TimeOf(t)
	} else {
		s.time = windowing.TimeAt(at.Stamp)
	}
	// Events come in runs of one pane, and finding a calendar's is slow.
	if shape := &s.rule.Shape; shape.Gap > 0 || s.time.Before(s.pane.Start) || !s.time.Before(s.pane.End) {
		s.pane = shape.Pane(s.time)
		s.spans = shape.AppendWindows(s.spans[:0], s.pane)
	}
	if !s.spans[0].Start.Valid() || !s.spans[len(s.spans)-1].End.Valid() {
		return false, errOutOfRange
	}
	return true, nil
}

// eachMember calls fn for the value of each distinct aggregate. A member starts
// with its aggregate's index, and a long value is replaced by its SHA-256.
func (s *sampler) eachMember(fn func(member string)) {
	for i := range s.rule.Aggregates {
		if text, present := s.values[i].Text(); present && s.rule.Aggregates[i].Func == windowing.Distinct {
			if len(text) >= sha256.Size {
				sum := sha256.Sum256([]byte(text))
				text = string(sum[:])
			}
			fn(string([]byte{byte(i)}) + text)
		}
	}
}
