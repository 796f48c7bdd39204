package region

import (
	"math/rand/v2"
	"time"

	"replicator/internal/base/alarm"
	"replicator/internal/base/clock"
	"replicator/internal/brokers"
	"replicator/internal/brokers/webhook"
	"replicator/internal/cluster"
	"replicator/internal/config"
	"replicator/internal/datadir"
	"replicator/internal/links/peernet"
	"replicator/internal/mesh/trust"
	"replicator/internal/storage/disk"
	"replicator/transport"
)

// Seams are the time, disk, network and chance that a region runs on. The zero
// value is this machine's.
type Seams struct {
	Clock clock.Clock
	FS    disk.FS
	// Dial replaces the sockets under the links, and Network all of gRPC.
	Dial    transport.Dialer
	Network peernet.Network
	Random  func() uint64
	// Trust is nil without TLS. Alarms are the node's own, which outlast the region. The node fills in both.
	Trust  *trust.Credentials
	Alarms *alarm.Board
	// Yield is for a region that is stepped and not run. Where a request or a step
	// would block, it calls Yield and looks again.
	Yield func()
	// Cluster is the Raft node of a region that has several. It outlives the region.
	Cluster *cluster.Node
	// Broker makes the back end of a `pulsar` or `kafka` section. The node fills in the real ones.
	Broker func(config.Broker) brokers.Broker
	// Endpoints are the webhooks of the file, with their secrets. The node fills them in, and reloads them.
	Endpoints []*webhook.Endpoint
	// Linger replaces how long ticks may wait, for a clock that moves in larger steps.
	Linger time.Duration
	datadir.Tuning
}

// GRPC returns the real network over these seams.
func (s Seams) GRPC() *peernet.GRPC {
	return &peernet.GRPC{Dial: s.Dial, Trust: s.Trust, Alarms: s.Alarms}
}

// WithDefaults fills in this machine's for what is missing.
func (s Seams) WithDefaults() Seams {
	if s.Clock == nil {
		s.Clock = clock.System()
	}
	if s.FS == nil {
		s.FS = disk.OS{}
	}
	if s.Network == nil {
		s.Network = s.GRPC()
	}
	if s.Random == nil {
		s.Random = rand.Uint64
	}
	return s
}
