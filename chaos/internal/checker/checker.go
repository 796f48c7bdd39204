// Package checker judges the eight promises from what clients sent, were told
// and read. It shares no logic with the product, reads no clock, and gives the
// same verdicts for the same calls in the same order.
//
// The order of the calls is its notion of "before": call Send and Reader.Begin
// before the request leaves, and Answered and Got after the answer has come.
// It assumes that the rules were in force before the first publish, that each
// feed is read before retention trims it, and that no event is sent again after the dedup window.
package checker

import (
	"fmt"
	"slices"
	"sync"
	"time"
)

// Catalog knows the events that clients send, by numbers that are dense from 0.
// It must be safe for concurrent use.
type Catalog interface {
	// Number returns the number of the event with this id, if there is one.
	Number(id string) (uint32, bool)
	// AppendEvent appends the event's JSON, on one line and with a time.
	AppendEvent(dst []byte, n uint32) []byte
	// Fact describes the event.
	Fact(n uint32) Fact
}

// Fact is what the rules see of an event.
type Fact struct {
	Type, Subject string
	Time          time.Time
	// Thousandths is data.amount times 1,000.
	Thousandths int64
}

// Window is a rule keyed by subject, whose aggregates are `n: count` and
// `total: sum(data.amount)`.
type Window struct {
	Name, Stream string
	// Size and Slide are equal in a tumbling window. A session has Gap instead.
	Size, Slide, Gap time.Duration
	// Lateness is zero in a rule that has none. Only a tumbling one may have one.
	Lateness   time.Duration
	OutOfOrder time.Duration
	// Present is set for wait_for: present.
	Present bool
}

// Keyed is a keyed stream. Each of its types may be empty.
type Keyed struct {
	Stream, Policy string
	// Delete deletes a key, Terminal ends it, and a Compensated write that loses is compensated.
	Delete, Terminal, Compensated string
	// Order ranks types or regions, under a policy of priority.
	Order []string
}

// Saga is a saga that every event of the type Start in Stream starts.
type Saga struct {
	Name, Stream, Start string
	// Steps can all be undone, unless Claim says otherwise.
	Steps []string
	Claim *Claim
}

// Config describes the mesh and its rules.
type Config struct {
	Regions []string
	Catalog Catalog
	Windows []Window
	Keyed   []Keyed
	Joins   []Join
	Sagas   []Saga
	// Retention is how long a join keeps an event. Zero means longer than the run.
	Retention time.Duration
	// Views says that a majority may settle without the others, whose events are then late.
	// Leases says that suspend_after has been in force from the start.
	Views, Leases bool
	// Grace is how long status may overlook a fault. Zero means 10 s.
	Grace time.Duration
	// HeapLimit is the most bytes that a heap sample may show. Zero means 200 MiB.
	HeapLimit uint64
}

// Checker holds one history. It is safe for concurrent use. Naming a region
// that is not in its Config is a bug in the caller, and panics.
type Checker struct {
	cfg Config

	mu        sync.Mutex
	found     report
	regions   []*region
	events    []record
	twins     map[uint32][]place // the copies after the first that was read
	commands  map[string]uint32  // the sagas' own events, by stream and id
	named     []command
	streams   []*stream
	sends     moment
	failed    []*Sent // publishes that were not acknowledged
	losses    int     // histories that have ended
	destroyed bool    // whether a disk was lost with one of them
	gaveUp    bool    // whether one of two histories of a region was dropped, though it may have settled
	faults    []*period
	results   results
	ledger    []Order
	stored    map[uint32][]Stored // the copies of a write to a key, and the decisions for it
	settledAt map[uint32]place
}

// moment is a logical time, from 1, that orders what clients knew against what they sent. Each
// publish takes the next one, which it shares with all that was learnt since the publish before.
type moment = uint32

// region is what clients know of one region.
type region struct {
	name            string
	removed, forked bool
	// ended has the last moment of each of its earlier histories.
	ended []moment
	// sent and held give, by event, when it was first sent here, and first known to be here.
	// kept is like held, but for the files of an earlier history, which no feed shows.
	sent, held, kept []moment
	// reached is, by origin, the latest publish of which an event was read here.
	reached []moment
	samples []sample
	state   *State
}

// New returns a checker with an empty history.
func New(cfg Config) *Checker {
	if cfg.Grace == 0 {
		cfg.Grace = 10 * time.Second
	}
	if cfg.HeapLimit == 0 {
		cfg.HeapLimit = 200 << 20
	}
	c := &Checker{cfg: cfg, twins: map[uint32][]place{}, commands: map[string]uint32{}, results: newResults()}
	c.stored, c.settledAt = map[uint32][]Stored{}, map[uint32]place{}
	for _, name := range cfg.Regions {
		c.regions = append(c.regions, &region{name: name, reached: make([]moment, len(cfg.Regions))})
	}
	return c
}

func (c *Checker) index(name string) int {
	i := slices.Index(c.cfg.Regions, name)
	if i < 0 {
		panic(fmt.Sprintf("checker: %q is not one of the regions %q", name, c.cfg.Regions))
	}
	return i
}

// Report records a broken promise that the caller saw for itself, such as a
// healed mesh that never came to rest.
func (c *Checker) Report(p Promise, format string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.found.add(p, format, args...)
}

// Held records that the caller has itself seen a promise hold once more.
func (c *Checker) Held(p Promise) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.found.checked(p, 1)
}

// Verdicts judges the history so far, and returns one verdict for each promise,
// in order. Loss, totals and sagas are judged only in regions that have given
// their final feeds and State. It takes time in proportion to the history.
func (c *Checker) Verdicts() Verdicts {
	c.mu.Lock()
	defer c.mu.Unlock()
	out := c.found.clone()
	c.judgeLoss(&out)
	c.judgeFailures(&out)
	c.judgeStamps(&out)
	c.judgeStatus(&out)
	c.judgeStates(&out)
	return out.verdicts()
}
