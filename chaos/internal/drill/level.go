package drill

import (
	"fmt"
	"slices"

	"replicator/chaos/internal/report"
)

const (
	// maxRise is the share by which a level may exceed the one before. A steady leak from nothing gives two thirds.
	maxRise = 0.10
	// minSamples is the fewest that make a level.
	minSamples = 20
)

// levels is where a measure stood in the middle third of a run, and in the last.
// The first third is for warming up. Both are medians, which a fault's peaks do not move.
type levels struct {
	middle, last float64
	samples      int
}

func levelsOf(points []report.Point, seconds float64) levels {
	var middle, last []float64
	for _, p := range points {
		if p.At >= seconds*2/3 {
			last = append(last, p.Value)
		} else if p.At >= seconds/3 {
			middle = append(middle, p.Value)
		}
	}
	return levels{median(middle), median(last), min(len(middle), len(last))}
}

// check returns nil if the measure has levelled off.
func (l levels) check(noise float64) error {
	if l.samples < minSamples {
		return fmt.Errorf("a third of the run has %d samples, too few to show that it levels off", l.samples)
	}
	if allowed := max(noise, maxRise*l.middle); l.last-l.middle > allowed {
		return fmt.Errorf("it does not level off, but rose from %s in the middle third of the run to %s in the last, where %s more is allowed",
			report.Number(l.middle), report.Number(l.last), report.Number(allowed))
	}
	return nil
}

func median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(values))[len(values)/2]
}
