package windowing

import (
	"bytes"
	"slices"
	"testing"
	"time"
)

var landmarks = []time.Time{
	time.Date(1, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(1931, 5, 6, 7, 8, 9, 0, time.UTC), time.Unix(0, 0),
	time.Date(2024, 2, 29, 0, 0, 0, 0, time.UTC), time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC),
}

func TestFixedWindowsAgreeWithTryingEveryStart(t *testing.T) {
	r := seeded(t)
	for range 5000 {
		slide := 1 + r.Int64N(40)
		size := slide + r.Int64N(3)*r.Int64N(60)
		s := Shape{Size: time.Duration(size) * time.Millisecond, Slide: time.Duration(slide) * time.Millisecond}
		holding := func(at time.Time) (spans []Span) {
			for ms := at.UnixMilli() - size - 1; ms <= at.UnixMilli()+1; ms++ {
				if start := time.UnixMilli(ms); ms%slide == 0 && !at.Before(start) && at.Before(start.Add(s.Size)) {
					spans = append(spans, Span{TimeOf(start), TimeOf(start.Add(s.Size))})
				}
			}
			return spans
		}
		at := landmarks[r.IntN(len(landmarks))].Add(time.Duration(r.Int64N(400)-200)*time.Millisecond + time.Duration(r.Int64N(3)-1))
		pane := s.Pane(TimeOf(at))
		if at.Before(pane.Start.Std()) || !at.Before(pane.End.Std()) {
			t.Fatalf("%v by %v: the pane of %v is %v", s.Size, s.Slide, at, pane)
		}
		for _, moment := range []time.Time{at, pane.Start.Std(), pane.End.Std().Add(-1)} {
			if got, want := s.AppendWindows(nil, pane), holding(moment); !slices.Equal(got, want) {
				t.Fatalf("%v by %v at %v: got %v, want %v", s.Size, s.Slide, moment, got, want)
			}
		}
	}
}

func TestSessionsThatOnlyTouchStayApart(t *testing.T) {
	s := Shape{Gap: 10 * time.Second}
	a, between, b := s.Pane(Time{sec: 0}), s.Pane(Time{sec: 5}), s.Pane(Time{sec: 10})
	if a.Overlaps(b) || b.Overlaps(a) || !between.Overlaps(a) || !between.Overlaps(b) {
		t.Errorf("wrong overlaps among %v, %v and %v", a, between, b)
	}
	if got := s.AppendWindows(nil, b.Union(a)); !slices.Equal(got, []Span{{Time{sec: 0}, Time{sec: 20}}}) {
		t.Errorf("got %v", got)
	}
}

func TestTimeAgreesWithPackageTime(t *testing.T) {
	r := seeded(t)
	for range 5000 {
		a, d := landmarks[r.IntN(len(landmarks))].Add(time.Duration(r.Int64N(4e9)-2e9)), time.Duration(int64(r.Uint64())>>r.IntN(64))
		b := a.Add(d)
		x, y := TimeOf(a), TimeOf(a).Add(d)
		if year := b.UTC().Year(); y != TimeOf(b) || x.Compare(y) != a.Compare(b) || y.Valid() != (year >= 1 && year <= 9999) {
			t.Fatalf("%v + %v = %v", a, d, y)
		}
		var decoded Time
		err := decoded.UnmarshalBinary(encoded(y))
		if err != nil || decoded != y || bytes.Compare(encoded(x), encoded(y)) != a.Compare(b) {
			t.Fatalf("%v and %v are encoded wrongly", x, y)
		}
	}
}

func TestAWrongShapeFailsItsCheckAndDoesNotPanic(t *testing.T) {
	for _, s := range []Shape{
		{}, {Size: 60}, {Size: -time.Hour}, {Gap: -1}, {Slide: time.Second}, {Size: time.Second, Slide: -time.Second}, {Size: time.Second, Slide: 5},
		{Size: time.Second, Slide: time.Minute}, {Size: 1000 * time.Hour, Slide: time.Millisecond},
		{Size: time.Second, Gap: time.Second}, {Size: time.Second, Unit: Day}, {Gap: time.Second, Unit: Day}, {Unit: "fortnight"}, {Zone: &Zone{}},
	} {
		if s.Check() == nil {
			t.Errorf("%+v passes", s)
		}
		s.AppendWindows(nil, s.Pane(Time{sec: 1}))
	}
}
