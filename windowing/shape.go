package windowing

import (
	"errors"
	"fmt"
	"time"
)

// Span is a half-open interval: it holds Start, and not End.
type Span struct{ Start, End Time }

// Overlaps reports whether two spans share a moment. Spans that only touch do not.
func (s Span) Overlaps(o Span) bool { return s.Start.Before(o.End) && o.Start.Before(s.End) }

// Union returns the least span that holds both.
func (s Span) Union(o Span) Span { return Span{s.Start.Min(o.Start), s.End.Max(o.End)} }

// Shape says how time is divided into windows. It is one of:
//
//	Shape{Size: time.Minute}                    tumbling: back to back
//	Shape{Size: time.Hour, Slide: time.Minute}  sliding: one starts every Slide
//	Shape{Gap: 30 * time.Minute}                sessions
//	Shape{Unit: Month, Zone: NewZone(loc)}      calendar
type Shape struct {
	// Size and Slide are whole milliseconds. Slide is at most Size, and zero stands for
	// Size. The windows are aligned to the Unix epoch.
	Size, Slide time.Duration
	// Gap makes sessions: two events share one when they are less than Gap apart.
	// A session runs from its first event to one Gap after its last.
	Gap time.Duration
	// Unit makes calendar windows, in the local time of Zone. A nil Zone is UTC.
	Unit Unit
	Zone *Zone
	// FirstDay is the day on which a calendar window begins, and zero stands for 1. A week's is from
	// 1 for Monday to 7. Otherwise it is a day of the window's first month, or the last if that is too short.
	FirstDay int
}

// maxOverlap is how many sliding windows an event may fall in. Each costs work for every event.
const maxOverlap = 100_000

// Check says what is wrong with the shape, if anything. An event may fall in at most
// 100,000 sliding windows. If the check fails, what Pane and AppendWindows return means nothing.
func (s *Shape) Check() error {
	fixed, sessions, calendar := s.Size != 0 || s.Slide != 0, s.Gap != 0, s.Unit != "" || s.Zone != nil || s.FirstDay != 0
	lastFirstDay, knownUnit := firstDays[s.Unit]
	switch {
	case !fixed && !sessions && !calendar:
		return errors.New("the shape is empty; set Size, Gap or Unit")
	case fixed && sessions, fixed && calendar, sessions && calendar:
		return errors.New("the shape is of more than one kind; set Size and Slide, or Gap, or Unit and Zone")
	case s.Size < 0 || s.Slide < 0 || s.Gap < 0:
		return errors.New("the shape has a negative duration")
	case s.Size%time.Millisecond != 0 || s.Slide%time.Millisecond != 0:
		return fmt.Errorf("the size %v or the slide %v is not a whole number of milliseconds; round it", s.Size, s.Slide)
	case s.Slide > s.Size:
		return fmt.Errorf("a slide of %v is above the size of %v, so some events would be in no window; shorten it", s.Slide, s.Size)
	case s.Slide > 0 && (s.Size-1)/s.Slide >= maxOverlap:
		return fmt.Errorf("an event would be in more than %d windows; lengthen the slide, or shorten the size", maxOverlap)
	case calendar && !knownUnit:
		return fmt.Errorf("the unit %q is unknown; use Hour, Day, Week, Month, Quarter or Year", s.Unit)
	case s.FirstDay < 0 || s.FirstDay > lastFirstDay:
		return fmt.Errorf("no %s can begin on day %d; a week has the days 1 to 7, and a month 1 to 31", s.Unit, s.FirstDay)
	}
	return nil
}

// Pane returns the span around t whose events all fall in the same windows. For tumbling
// and calendar shapes that is the window. For sessions it is the session of a lone
// event, to be merged with those that it overlaps.
func (s *Shape) Pane(t Time) Span {
	switch {
	case s.Gap > 0:
		return Span{t, t.Add(s.Gap)}
	case s.Unit != "":
		return s.Zone.orUTC().period(s.Unit, s.FirstDay, t)
	case s.Size < time.Millisecond || s.Slide < 0:
		return Span{t, t}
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
	if s.Slide == 0 || s.Slide == s.Size {
		return append(dst, pane)
	}
	if s.Check() != nil {
		return dst
	}
	size, slide, at := s.Size.Milliseconds(), s.Slide.Milliseconds(), pane.Start.millis()
	for start := (floorDiv(at-size, slide) + 1) * slide; start <= at; start += slide {
		dst = append(dst, Span{fromMillis(start), fromMillis(start + size)})
	}
	return dst
}
