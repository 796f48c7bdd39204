package report

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"strings"
)

//go:embed page.html
var pageText string

var page = template.Must(template.New("page").Funcs(template.FuncMap{"plot": plot, "number": Number}).Parse(pageText))

// WriteHTML writes the report as a page.
func (r *Report) WriteHTML(w io.Writer) error { return page.Execute(w, r) }

// drawing is a Chart laid out in percent of its plot, so that the plot
// stretches to any screen while its text keeps its size.
type drawing struct {
	Chart
	X, Y  []tick
	Bands []band
	Lines []line
}

type tick struct {
	At    float64
	Label string
}

type band struct {
	From, Width float64
	Label       string
}

type line struct{ Name, Class, Path, Peak string }

// colours is how many the page's style defines.
const colours = 6

func plot(r *Report, c Chart) drawing {
	d, highest := drawing{Chart: c}, 0.0
	for _, s := range c.Series {
		highest = max(highest, s.peak())
	}
	if highest == 0 {
		highest = 1
	}
	step, seconds := roundStep(highest/4), max(r.Seconds, 1)
	top := step * math.Ceil(highest/step)
	d.X, d.Y = ticks(roundStep(seconds/8), seconds, " s"), ticks(step, top, "")
	for _, f := range r.Faults {
		d.Bands = append(d.Bands, band{percent(f.From, seconds), max(0.3, percent(f.To-f.From, seconds)), f.Label})
	}
	for i, s := range c.Series {
		var path strings.Builder
		for j, p := range s.Points {
			format := "L%g %.2f"
			if j == 0 || p.AfterGap {
				format = "M%g %.2fh0" // a lone point shows as a dot
			}
			fmt.Fprintf(&path, format, percent(p.At, seconds), 100-percent(p.Value, top))
		}
		l := line{s.Name, fmt.Sprint("c", i%colours), path.String(), "peak " + Number(s.peak())}
		if s.Bound {
			l.Class, l.Peak = "bound", ""
		}
		if len(s.Points) > 0 {
			d.Lines = append(d.Lines, l)
		}
	}
	return d
}

func (s Series) peak() (peak float64) {
	for _, p := range s.Points {
		peak = max(peak, p.Value)
	}
	return peak
}

func percent(part, whole float64) float64 { return math.Round(part/whole*1e4) / 100 }

// roundStep returns the least of 1, 2 or 5 times a power of ten that is at least rough.
func roundStep(rough float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(rough)))
	for _, factor := range []float64{1, 2, 5} {
		if factor*power >= rough {
			return factor * power
		}
	}
	return 10 * power
}

func ticks(step, end float64, suffix string) (all []tick) {
	for i := 0.0; i*step <= end*1.0001; i++ {
		label := Number(i * step)
		switch {
		case i > 0 && end >= 1e6:
			label = Number(i*step/1e6) + "M"
		case i > 0 && end >= 1e4:
			label = Number(i*step/1e3) + "k"
		}
		all = append(all, tick{percent(i*step, end), label + suffix})
	}
	return all
}
