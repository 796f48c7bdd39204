package sources

import (
	"context"
	"maps"
	"sync/atomic"
	"time"

	"replicator/vclock"
)

// ReportEvery is how often Report should be called.
const ReportEvery = time.Second

// Reporter writes a region's frontier. In a cluster it belongs to the leader, for one term.
type Reporter struct {
	streams []string
	until   []atomic.Int64
	write   func(context.Context, []byte) error
	written Frontier
	// unsure is set after a write that failed, and so may or may not be in the journal.
	unsure bool
}

// NewReporter takes the stream of each of the region's sources, which may be none,
// and the last frontier in its journal, from Fold.Frontier. write stores a control record of Topic.
func NewReporter(streams []string, last Frontier, write func(ctx context.Context, record []byte) error) *Reporter {
	return &Reporter{streams: streams, until: make([]atomic.Int64, len(streams)), write: write, written: last}
}

// CaughtUp says that all that a source's topic held at some time is in the journal. Read
// the clock before asking the broker where the topic ends. The source is an index of
// the streams. Any goroutine may call it.
func (r *Reporter) CaughtUp(source int, asOf time.Time) {
	r.until[source].Store(int64(vclock.StampOf(asOf)))
}

// Report writes the frontier if it has changed, so a region that never had a source writes
// nothing, and one whose sources are gone says so once. Call it from one goroutine, at
// start and then every ReportEvery. After an error the next call tries again.
func (r *Reporter) Report(ctx context.Context) error {
	frontier := Frontier{}
	for i, stream := range r.streams {
		until := max(vclock.Stamp(r.until[i].Load()), r.written[stream])
		if other, ok := frontier[stream]; !ok || until < other {
			frontier[stream] = until
		}
	}
	if !r.unsure && maps.Equal(frontier, r.written) {
		return nil
	}
	err := r.write(ctx, frontier.Encode())
	r.unsure = err != nil
	if err == nil {
		r.written = frontier
	}
	return err
}
