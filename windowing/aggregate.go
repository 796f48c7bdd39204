package windowing

import (
	"strconv"

	"replicator/internal/base/codec"
	"replicator/internal/base/decimal"
)

// Func is an aggregate function. Its number is part of an Aggregate's encoding.
type Func uint8

// The functions. Each skips the events whose value is absent.
const (
	Count    Func = iota + 1 // how many events have a value
	Sum                      // exact, with no limit on its digits
	Min                      // the least number
	Max                      // the greatest number
	Avg                      // the mean, rounded half to even at 18 decimals
	Distinct                 // how many different values there are, exactly
	Last                     // the value with the latest event time, of at most 4,096 bytes
)

// Aggregate is one function over some events. Two merge into the aggregate of
// their events together.
//
// The values of Distinct can be too many to hold, so the caller keeps them, and
// reports how many were new with CountDistinct. Add and Merge leave that count alone.
type Aggregate struct {
	Func   Func
	count  uint64
	number decimal.Number
	text   string
	at     Time
}

// Add takes an event's value, which a's Func has parsed, and its event time. Of two at
// the same time, Last keeps the one that is added later.
func (a *Aggregate) Add(v Value, at Time) {
	if v.present {
		a.Merge(&Aggregate{count: 1, number: v.number, text: v.text, at: at})
	}
}

// Merge takes in the events of b, which has the same Func, as if they were added after a's own.
func (a *Aggregate) Merge(b *Aggregate) {
	if b.count == 0 || a.Func == Distinct {
		return
	}
	switch first := a.count == 0; {
	case a.Func == Sum || a.Func == Avg:
		a.number = a.number.Add(b.number)
	case a.Func == Min && (first || b.number.Compare(a.number) < 0), a.Func == Max && (first || b.number.Compare(a.number) > 0):
		a.number = b.number
	case a.Func == Last && (first || !b.at.Before(a.at)):
		a.text, a.at = b.text, b.at
	}
	a.count += b.count
}

// At returns the event time of a Last's value.
func (a *Aggregate) At() Time { return a.at }

// CountDistinct counts one more value of a Distinct.
func (a *Aggregate) CountDistinct() { a.count++ }

// Result returns the value, with no exponent. Only counts and sums have one when
// no event gave them anything.
func (a *Aggregate) Result() (text string, ok bool) {
	switch {
	case a.Func == Count || a.Func == Distinct:
		return strconv.FormatUint(a.count, 10), true
	case a.count == 0 && a.Func != Sum:
		return "", false
	case a.Func == Last:
		return a.text, true
	case a.Func == Avg:
		return a.number.Div(decimal.Count(a.count)).String(), true
	}
	return a.number.String(), true
}

// AppendBinary encodes the aggregate, with its Func. It never fails.
func (a *Aggregate) AppendBinary(dst []byte) ([]byte, error) {
	w := codec.Writer(append(dst, byte(a.Func)))
	w.Uint(a.count)
	switch a.Func {
	case Count, Distinct:
	case Last:
		w.Text(a.text)
		w = a.at.append(w)
	default:
		a.number.Write(&w)
	}
	return w, nil
}

// UnmarshalBinary reads what AppendBinary wrote.
func (a *Aggregate) UnmarshalBinary(data []byte) error {
	r := codec.NewReader(data)
	*a = Aggregate{Func: Func(r.Uint()), count: r.Uint()}
	switch a.Func {
	case Count, Distinct:
	case Last:
		a.text, a.at = r.Text(), readTime(r)
	case Sum, Min, Max, Avg:
		a.number = decimal.Read(r)
	default:
		r.Fail()
	}
	return r.Close()
}
