package links

import (
	"testing"
	"time"
)

// follow samples five times a second, for a peer and a link with the given totals by the second.
func follow(period time.Duration, seconds int, made, taken func(second float64) float64) (p pace, everLosing bool) {
	for tick := range 5*seconds + 1 {
		second := float64(tick) / 5
		p.add(sample{time.Duration(tick) * 200 * time.Millisecond, uint64(made(second)), uint64(taken(second))}, period)
		_, _, losing := p.losing()
		everLosing = everLosing || losing
	}
	return p, everLosing
}

func steadily(start, rate float64) func(float64) float64 {
	return func(second float64) float64 { return start + rate*second }
}

func TestTheTimeLeftAllowsForNewEvents(t *testing.T) {
	p, losing := follow(shortPeriod, 20, steadily(100_000, 500), steadily(0, 1500))
	if rate, left := p.forecast(80_000); losing || rate != 1500 || left == nil || *left != 80 {
		t.Errorf("got %v events a second, %v seconds left and losing=%v; want 1500, 80 and false", rate, left, losing)
	}
	if len(p) > pacePeriods+2 {
		t.Errorf("%d samples are kept", len(p))
	}
}

func TestALinkBelowThePeersRateHasNoEnd(t *testing.T) {
	p, _ := follow(shortPeriod, 8, steadily(0, 2000), steadily(0, 1500))
	made, taken, losing := p.losing()
	if _, left := p.forecast(4000); !losing || made != 2000 || taken != 1500 || left != nil {
		t.Errorf("got %v made, %v taken, losing=%v and %v left", made, taken, losing, left)
	}
}

func TestOneBurstIsNotALosingRace(t *testing.T) {
	burst := func(second float64) float64 { return 100_000 * min(1, max(0, second-9.5)) }
	if _, losing := follow(shortPeriod, 30, burst, func(second float64) float64 { return 1000 * max(0, second-9.5) }); losing {
		t.Error("a burst counted as a rate")
	}
}

func TestRegularBurstsAboveTheLimitAreALosingRace(t *testing.T) {
	bursts := func(second float64) float64 { return 12_000 * float64(int(second/10)) }
	if _, losing := follow(longPeriod, 200, bursts, steadily(0, 1000)); !losing {
		t.Error("1200 events a second, in bursts, went unnoticed on a link that takes 1000")
	}
}
