package node

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// A large heap is mostly bytes without pointers, so collecting it often costs little.
	leastGCPercent = 50
	// A small one would be collected several times a second, and every request that meets a
	// collection is slow. So the heap may grow by leastGarbage, but by no more than mostGCPercent.
	leastGarbage  = 32 << 20
	mostGCPercent = 400
)

// TuneRuntime sets the garbage collector of a process that runs a node, for the rest of
// its life, unless GOGC does.
func TuneRuntime() {
	if os.Getenv("GOGC") == "" {
		paceCollector(0)
	}
}

// paceCollector runs again after each collection.
func paceCollector(current int) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	percent := gcPercent(live[0].Value.Uint64())
	if percent != current {
		debug.SetGCPercent(percent)
	}
	// An object with a pointer has an allocation to itself, so the next collection frees it.
	runtime.AddCleanup(new(*byte), paceCollector, percent)
}

// gcPercent moves in steps, since each change stops the world.
func gcPercent(liveBytes uint64) int {
	const step = 25
	percent := min(mostGCPercent, 100*leastGarbage/max(1, liveBytes))
	return max(leastGCPercent, int(percent)/step*step)
}

// leastProcessors is for a backlog. Go looks at the network only when a processor is free, or
// else each 10 ms, and indexing or folding a backlog can keep two busy. At other times more
// processors than cores only cost memory.
const leastProcessors = 4

// SpareProcessors raises GOMAXPROCS on a small machine while the region has a backlog, and
// returns when the node has stopped. It is for a process that runs only this node.
func (n *Node) SpareProcessors() {
	// Under a CPU limit, more threads would use it up sooner, and all be stopped together.
	if usual := runtime.GOMAXPROCS(0); os.Getenv("GOMAXPROCS") != "" || usual >= leastProcessors || usual < runtime.NumCPU() {
		return
	}
	defer runtime.SetDefaultGOMAXPROCS()
	for tick, raised := time.Tick(time.Second), false; ; {
		select {
		case <-tick:
		case <-n.Done():
			return
		}
		r := n.region.Load()
		backlog := r != nil && r.Fold.HasBacklog()
		if backlog && !raised {
			runtime.GOMAXPROCS(leastProcessors)
		} else if raised && !backlog {
			runtime.SetDefaultGOMAXPROCS()
		}
		raised = backlog
	}
}
