package config

import "time"

// Defaults and limits of a region's file.
const (
	DefaultMaxBytesPerSecond = 50 << 20
	DefaultMaxSkew           = time.Minute
	MaxMembers               = 16
)

// Region is what one node needs to run.
type Region struct {
	Name    string
	DataDir string
	Listen  Listen
	// Peers gives the link addresses of each other member, one per node.
	Peers map[string][]string
	Links Links
	// MaxDisk is in bytes; 0 leaves only the limit of the disk itself.
	MaxDisk int64
	MaxSkew time.Duration
	Cluster Cluster
	// Brokers holds at most one of each kind.
	Brokers  []Broker
	Webhooks []Webhook
	// Join makes a node without data start from a peer's snapshot, and not as a founder.
	Join bool
	// TLS is zero for a node whose traffic is not encrypted.
	TLS TLS
	// Tokens is the path of the tokens file. Without one, every caller may do everything.
	Tokens string
	// Insecure allows listening beyond loopback without TLS and Tokens.
	Insecure bool
}

// TLS names a node's PEM files: the authorities that it trusts, its certificate and its key.
type TLS struct {
	CA, Cert, Key string
}

// Listen holds host:port addresses. GRPC may be empty, and so may Link in a region with no peers.
type Listen struct {
	HTTP, GRPC, Link string
}

// Links limits what a region pulls from each peer; 0 means no limit.
type Links struct {
	MaxBytesPerSecond, MaxEventsPerSecond int64
}
