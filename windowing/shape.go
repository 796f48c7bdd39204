package windowing

import "time"

// Span is a half-open interval: it holds Start, and not End.
type Span struct{ Start, End Time }

// Overlaps reports whether two spans share a moment. Spans that only touch do not.
func (s Span) Overlaps(o Span) bool { return s.Start.Before(o.End) && o.Start.Before(s.End) }

// Union returns the least span that holds both.
func (s Span) Union(o Span) Span { return Span{s.Start.Min(o.Start), s.End.Max(o.End)} }

// Shape says how time is cut into windows. It has Size and Slide, or Gap, or
// Unit and Zone.
type Shape struct {
	// Size and Slide are whole milliseconds, and equal for tumbling windows. Slide
	// is at most Size. The windows are aligned to the Unix epoch.
	Size, Slide time.Duration
	// Gap makes sessions: two events share one when they are less than Gap apart.
	Gap  time.Duration
	Unit Unit
	Zone *Zone
}

// Pane returns the span around t whose events all fall in the same windows. For
// sessions it is the session of a lone event, to be merged with those that it overlaps.
func (s *Shape) Pane(t Time) Span {
	switch {
	case s.Gap > 0:
		return Span{t, t.Add(s.Gap)}
	case s.Zone != nil:
		return s.Zone.period(s.Unit, t)
	}
	width := s.Size.Milliseconds()
	for rest := s.Slide.Milliseconds(); rest != 0; {
		width, rest = rest, width%rest
	}
	start := floorDiv(t.millis(), width) * width
	return Span{fromMillis(start), fromMillis(start + width)}
}

// AppendWindows appends the windows that hold a pane, earliest first.
func (s *Shape) AppendWindows(dst []Span, pane Span) []Span {
	if s.Size == s.Slide {
		return append(dst, pane)
	}
	size, slide, at := s.Size.Milliseconds(), s.Slide.Milliseconds(), pane.Start.millis()
	for start := (floorDiv(at-size, slide) + 1) * slide; start <= at; start += slide {
		dst = append(dst, Span{fromMillis(start), fromMillis(start + size)})
	}
	return dst
}
