package bench

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"replicator/chaos"
	"replicator/internal/config"
)

const (
	// Unless Batch and Events say otherwise, a request and a run have at most these sizes in bytes.
	defaultRequest = 500 * DefaultEventSize
	defaultLoad    = 1 << 30
	// maxRoundTrip is well within the silence after which a link is given up.
	maxRoundTrip = 2 * time.Second
)

// Options describe a benchmark.
type Options struct {
	// Executable is the program whose serve command runs the regions.
	Executable string
	// Workload is one of Workloads.
	Workload string
	// Keys is the number of distinct keys in a keyed workload.
	Keys int
	// Dir is the parent of the data; empty means the system's temporary directory.
	Dir                                  string
	Regions, EventSize, Publishers, Runs int
	// Events counts the events of a run, and Batch those of a request. Zero chooses by workload and EventSize.
	Events, Batch int
	// Nodes counts the processes of each region; 0 means one.
	Nodes int
	// Timeout bounds one run.
	Timeout time.Duration
	// Profile, if set, is the directory that receives each region's profiles.
	Profile string
	// NATS, if set, is the peer's source folder or binary.
	NATS       string
	NATSEvents int
	// From and To are the brokers of the kafka and pulsar workloads.
	From, To string
	// TLS alternates runs that have TLS and tokens everywhere with runs that have neither.
	TLS bool
	// RoundTrip, if set, alternates runs whose links pass a proxy with that delay, and the same with none.
	RoundTrip time.Duration
	// SuspendAfter, if set, alternates runs that have it in their rules with runs that do not. The away workload always has it.
	SuspendAfter time.Duration
	// Limit is the bytes a second that a link may carry. Zero means no limit, but in the away workload.
	Limit int64
	// IdleFor is how long the idle workload watches.
	IdleFor time.Duration
	// Progress receives a line after each run.
	Progress io.Writer

	// brokerKeys holds further lines of a region's file, by its name.
	brokerKeys map[string]string
	// secrets is set in a run with TLS.
	secrets *secrets
	// delay, if set, puts a proxy on every link, which holds bytes for that long in each direction.
	delay *time.Duration
	// proxy is the network of the current run, if delay is set.
	proxy *chaos.Network
	// unwatched leaves out the servers' debug port, whose sampling of the heap takes CPU.
	unwatched bool
}

// Check says what is wrong with the options, in the words of their flags.
func (o Options) Check() error {
	_, err := o.workload()
	return err
}

func (o Options) workload() (workload, error) {
	switch {
	case o.Regions < 2 || o.Regions > config.MaxMembers:
		return workload{}, fmt.Errorf("--regions must be from 2 to %d", config.MaxMembers)
	case o.NATS != "" && (o.Regions != peerRegions || o.EventSize != DefaultEventSize):
		return workload{}, fmt.Errorf("the peer always runs %d regions and events of %d bytes; drop --regions and --event-size, or --nats", peerRegions, DefaultEventSize)
	case o.Events != 0 && o.Events < o.Regions, o.NATS != "" && o.NATSEvents < peerRegions:
		return workload{}, errors.New("--events and --nats-events must give each region at least one event")
	case o.EventSize < minEventSize || o.EventSize > 1<<20:
		return workload{}, fmt.Errorf("--event-size must be from %d to %d bytes", minEventSize, 1<<20)
	case o.Batch < 0 || o.Batch > (32<<20-1)/(o.EventSize+1):
		return workload{}, errors.New("--batch must be at least 1, and keep a request under 32 MiB")
	case o.Publishers < 1 || o.Publishers > 1024:
		return workload{}, errors.New("--publishers must be from 1 to 1024")
	case o.Nodes != 0 && o.Nodes != 1 && o.Nodes != 3 && o.Nodes != 5:
		return workload{}, errors.New("--nodes must be 1, 3 or 5")
	case o.TLS && (o.NATS != "" || o.From != ""):
		return workload{}, errors.New("--tls compares with runs without TLS, and with nothing else; drop --nats, --from and --to")
	case o.RoundTrip < 0 || o.RoundTrip > maxRoundTrip:
		return workload{}, fmt.Errorf("--round-trip must be at most %s", maxRoundTrip)
	case o.RoundTrip > 0 && (o.TLS || o.NATS != "" || o.From != ""):
		return workload{}, errors.New("--round-trip compares with runs without the delay, and with nothing else; drop --tls, --nats, --from and --to")
	case o.SuspendAfter != 0 && o.SuspendAfter < time.Second:
		return workload{}, errors.New("--suspend-after must be at least 1s")
	case o.SuspendAfter > 0 && o.Regions < 3:
		return workload{}, errors.New("--suspend-after needs at least 3 regions, since one of two is no majority")
	case o.Limit < 0:
		return workload{}, errors.New("--limit cannot be negative")
	case o.Keys < 1 || o.Keys > maxKeys:
		return workload{}, fmt.Errorf("--keys must be from 1 to %d", maxKeys)
	case o.Runs < 1 || o.Timeout <= 0 || o.IdleFor <= 0:
		return workload{}, errors.New("--runs, --timeout and --idle-for must be above 0")
	}
	for _, w := range workloads {
		if w.name != o.Workload {
			continue
		}
		if o.NATS != "" && w.peerArgs == nil {
			return workload{}, fmt.Errorf("the peer has nothing like the %s workload; drop --nats", w.name)
		}
		if w.oneNode && o.Nodes > 1 {
			return workload{}, fmt.Errorf("the %s workload restarts regions of one node; drop --nodes, or see 'replicator drill leader-kill'", w.name)
		}
		if w.suspends && o.Regions < 3 {
			return workload{}, fmt.Errorf("the %s workload needs at least 3 regions, since one of two is no majority", w.name)
		}
		if o.SuspendAfter > 0 && !w.suspends && (o.TLS || o.RoundTrip > 0 || o.NATS != "" || o.From != "") {
			return workload{}, errors.New("--suspend-after compares with runs without it, and with nothing else; drop --tls, --round-trip, --nats, --from and --to")
		}
		if o.SuspendAfter > 0 && w.stopsOne {
			return workload{}, fmt.Errorf("the %s workload stops a region so that nothing settles; drop --suspend-after, or see the away workload", w.name)
		}
		if transfers := w.dial != nil; transfers != (o.From != "") || transfers != (o.To != "") {
			return workload{}, errors.New("--from and --to name the two brokers of the kafka and pulsar workloads; give both there, and neither elsewhere")
		}
		return w, nil
	}
	return workload{}, fmt.Errorf("--workload is %q; it must be one of %s", o.Workload, strings.Join(Workloads(), ", "))
}

func (o Options) withDefaults(w workload) Options {
	o.Events = cmp.Or(o.Events, min(w.events, defaultLoad/o.EventSize))
	o.Batch = cmp.Or(o.Batch, min(500, max(1, defaultRequest/o.EventSize)))
	o.unwatched = w.unwatched && o.Profile == ""
	if w.suspends {
		o.SuspendAfter, o.Limit, o.delay = cmp.Or(o.SuspendAfter, awaySuspendAfter), cmp.Or(o.Limit, awayLimit), new(time.Duration)
	}
	return o
}

// rules returns the document of a run, which may be empty.
func (o Options) rules(w workload) string {
	if o.SuspendAfter > 0 {
		return fmt.Sprintf("suspend_after: %dms\n%s", o.SuspendAfter.Milliseconds(), w.rules)
	}
	return w.rules
}
