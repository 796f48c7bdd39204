package windows

import (
	"errors"

	"replicator/internal/base/reason"
	"replicator/internal/event"
	"replicator/internal/fold/task"
	"replicator/internal/rules"
	"replicator/internal/rules/expr"
	"replicator/vclock"
	"replicator/windowing"
)

// sampler reads what one event gives to a rule. The fold, the provisional view
// and explanations all go through it. Its fields describe the last event read.
type sampler struct {
	rule *rules.Window
	// second is the place from which events are read under semantics 2.
	second vclock.Place

	key    []byte
	time   windowing.Time
	pane   windowing.Span
	spans  []windowing.Span
	values []windowing.Value
	// absent lists the aggregates to which the event gives no value.
	absent []int
}

// one is the field of an aggregate that has no path.
var one = []byte("1")

// read reports whether the rule selects e, and finds its key, values, event time and
// windows. A reason says why e cannot be aggregated.
func (s *sampler) read(e *event.Event, at vclock.Place) (selected bool, why *reason.Reason) {
	semantics := s.semanticsAt(at)
	selected, why = s.rule.Input.Matches(e, at.Origin.Region, semantics)
	if !selected || why != nil {
		return false, why
	}
	in := expr.OfEvent(e, at.Origin.Region, semantics)
	s.key, _, why = s.rule.Input.AppendKey(s.key[:0], &in)
	if why == nil {
		why = s.readValues(&in, semantics)
	}
	if why == nil {
		why = s.readTime(&in, task.EventTime(e, at, semantics))
	}
	if why != nil {
		return false, why
	}
	// The last pane is used again if it fits: most events share it, and a calendar's is slow to find.
	if shape := &s.rule.Shape; shape.Gap > 0 || s.time.Before(s.pane.Start) || !s.time.Before(s.pane.End) {
		s.pane = shape.Pane(s.time)
		s.spans = shape.AppendWindows(s.spans[:0], s.pane)
	}
	if !s.spans[0].Start.Valid() || !s.spans[len(s.spans)-1].End.Valid() {
		return false, reason.WindowOutOfRange.With()
	}
	return true, nil
}

func (s *sampler) readValues(in *expr.Input, semantics uint64) *reason.Reason {
	s.values, s.absent = s.values[:0], s.absent[:0]
	for i := range s.rule.Aggregates {
		a := &s.rule.Aggregates[i]
		field, counts, why := fieldOf(a, in)
		if why != nil {
			return why
		}
		if field == nil && counts {
			s.absent = append(s.absent, i)
		}
		v, err := a.Func.ParseJSON(field)
		if string(field) == `""` && semantics == 1 {
			v, err = emptyAsValue(a.Func)
		}
		if err != nil {
			return badValue(a, err)
		}
		s.values = append(s.values, v)
	}
	return nil
}

// fieldOf returns the JSON that an event gives to an aggregate, and whether it passes that one's filter.
func fieldOf(a *rules.Aggregate, in *expr.Input) (field []byte, counts bool, why *reason.Reason) {
	if a.Where != nil {
		counts, why = a.Where.Holds(in, a.Name)
		if !counts {
			return nil, false, why
		}
	}
	if a.Of == nil {
		return one, true, nil
	}
	field, why = a.Of.JSON(in, a.Name)
	return field, true, why
}

func (s *sampler) readTime(in *expr.Input, own windowing.Time) *reason.Reason {
	s.time = own
	if s.rule.Time == nil {
		return nil
	}
	t, why := s.rule.Time.Time(in, "the rule's time")
	s.time = windowing.TimeOf(t)
	return why
}

var valueCodes = map[error]reason.Code{
	windowing.ErrNotNumber: reason.NotNumber, windowing.ErrTooManyDigits: reason.TooManyDigits, windowing.ErrNotSingle: reason.NotSingle,
	windowing.ErrNotText: reason.NotText, windowing.ErrTextTooLong: reason.TextTooLong,
}

// badValue returns the reason for an error of ParseJSON.
func badValue(a *rules.Aggregate, err error) *reason.Reason {
	bad, _ := errors.AsType[*windowing.ValueError](err)
	return valueCodes[bad.Err].With("path", a.Of.String(), "aggregate", a.Name, "value", bad.Excerpt)
}
