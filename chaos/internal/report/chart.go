package report

import "slices"

// MaxPoints bounds a Series, however long the drill.
const MaxPoints = 1024

// Chart is some measures of one kind over time. No value is negative.
type Chart struct {
	Title  string   `json:"title"`
	Unit   string   `json:"unit"`
	Note   string   `json:"note"`
	Series []Series `json:"series"`
}

// Series is one line of a Chart.
type Series struct {
	Name string `json:"name"`
	// Bound is set if the line is a limit, and not a measurement.
	Bound  bool    `json:"bound,omitempty"`
	Points []Point `json:"points"`

	// Each point stands for 1<<halvings samples, of which the last point still lacks missing.
	halvings, missing int
	interrupted       bool
}

// Point is one sample.
type Point struct {
	At    float64 `json:"at"`
	Value float64 `json:"value"`
	// AfterGap is set if there was nothing to measure since the point before.
	AfterGap bool `json:"after_gap,omitempty"`
}

// Line returns the series of that name, and adds it if it is new. The pointer
// is good until the next call.
func (c *Chart) Line(name string) *Series {
	i := slices.IndexFunc(c.Series, func(s Series) bool { return s.Name == name })
	if i < 0 {
		i = len(c.Series)
		c.Series = append(c.Series, Series{Name: name, Points: []Point{}})
	}
	return &c.Series[i]
}

// Skip notes that a sample could not be taken.
func (s *Series) Skip() { s.interrupted = true }

// Add appends a sample. In a full series neighbours merge, and the larger value stays.
func (s *Series) Add(at, value float64) {
	next := Point{at, value, s.interrupted}
	s.interrupted = false
	if s.missing > 0 {
		s.missing--
		s.Points[len(s.Points)-1].absorb(next)
		return
	}
	if len(s.Points) == MaxPoints {
		for i := range MaxPoints / 2 {
			s.Points[i] = s.Points[2*i]
			s.Points[i].absorb(s.Points[2*i+1])
		}
		s.Points = s.Points[:MaxPoints/2]
		s.halvings++
	}
	s.Points = append(s.Points, next)
	s.missing = 1<<s.halvings - 1
}

func (p *Point) absorb(next Point) {
	p.Value = max(p.Value, next.Value)
	p.AfterGap = p.AfterGap || next.AfterGap
}
