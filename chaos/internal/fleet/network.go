package fleet

import "time"

// Network is a chaos.Network, which documents these methods. Package chaos imports
// the drills, so it hands them one through this interface.
type Network interface {
	Route(from, to string, target func() string) (string, error)
	SetShape(a, b string, s Shape)
	Partition(a, b string)
	PartitionOneWay(from, to string)
	Blackhole(a, b string)
	Heal(a, b string)
	Downloaded(client, server string) uint64
	Close()
}

// Shape has the fields of chaos.Shape that the drills set.
type Shape struct {
	Delay, Jitter  time.Duration
	BytesPerSecond int64
}

// The three cities.
const (
	SaoPaulo  = "sao-paulo"
	Virginia  = "virginia"
	Frankfurt = "frankfurt"
)

var roundTrips = map[[2]string]time.Duration{
	{SaoPaulo, Virginia}:  120 * time.Millisecond,
	{Virginia, Frankfurt}: 90 * time.Millisecond,
	{SaoPaulo, Frankfurt}: 200 * time.Millisecond,
}

// Distance returns the shape of a healthy link between two regions.
func Distance(a, b string) Shape {
	oneWay := max(roundTrips[[2]string{a, b}], roundTrips[[2]string{b, a}]) / 2
	return Shape{Delay: oneWay, Jitter: oneWay / 20}
}
