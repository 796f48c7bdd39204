package region

import (
	"math/rand/v2"

	"replicator/internal/clock"
	"replicator/internal/datadir"
	"replicator/internal/disk"
	"replicator/transport"
)

// Seams are the time, disk, network and chance that a region runs on. The zero
// value is this machine's.
type Seams struct {
	Clock clock.Clock
	FS    disk.FS
	// Dial replaces the sockets under the links, and Network all of gRPC.
	Dial    transport.Dialer
	Network transport.Network
	Random  func() uint64
	// Yield is for a region that is stepped and not run. Where a request or a step
	// would block, it calls Yield and looks again.
	Yield func()
	datadir.Tuning
}

func (s Seams) withDefaults() Seams {
	if s.Clock == nil {
		s.Clock = clock.System()
	}
	if s.FS == nil {
		s.FS = disk.OS{}
	}
	if s.Network == nil {
		s.Network = &transport.GRPC{Dial: s.Dial}
	}
	if s.Random == nil {
		s.Random = rand.Uint64
	}
	return s
}
