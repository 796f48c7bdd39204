package views

import (
	"fmt"
	"slices"
	"sync"

	"replicator/internal/journal"
	"replicator/internal/journal/batch"
	"replicator/vclock"
)

// Held is a journal at one moment.
type Held struct {
	// State has every record that Heads covers, and no other.
	*State
	Heads batch.Heads
	// Records covers the last of each origin that Live has read.
	Records vclock.Clock
}

// Live follows the records that a journal holds, settled or not. It is safe for concurrent use.
type Live struct {
	journal *journal.Journal
	// folded returns the state of the records that have settled, and the clock that covers them.
	folded func() (*State, vclock.Clock)

	mu      sync.Mutex
	held    Held
	records *journal.Reader
	cuts    batch.Cuts
}

// NewLive returns a Live that goes on from what a fold has passed.
func NewLive(j *journal.Journal, folded func() (*State, vclock.Clock)) *Live {
	return &Live{journal: j, folded: folded}
}

// Read catches up with the journal. After an error it returns what it last knew.
func (l *Live) Read() (Held, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for {
		// The heads are read first, so that no record that they cover can be missed.
		heads, cuts := l.journal.Heads(), l.journal.Cuts()
		if l.records == nil || !slices.Equal(cuts, l.cuts) {
			l.restart(cuts)
			continue
		}
		if isSame(heads, l.held.Heads) {
			return l.held, nil
		}
		b, err := l.records.Next()
		if b == nil && err == nil {
			l.held.Heads = heads
			return l.held, nil
		}
		if err == nil {
			err = l.apply(b)
		}
		if err != nil {
			l.records = nil
			return l.held, err
		}
	}
}

// isSame reports whether the journal has not grown. It never changes heads in place.
func isSame(a, b batch.Heads) bool { return len(a) > 0 && len(a) == len(b) && &a[0] == &b[0] }

// restart reads again from the fold, since a cut may have made some records void.
func (l *Live) restart(cuts batch.Cuts) {
	state, clock := l.folded()
	l.held.State, l.held.Heads = state, nil
	l.records, l.cuts = l.journal.NewReader(clock, journal.Query{Stream: Topic}), cuts
}

func (l *Live) apply(b *batch.Batch) error {
	rec, err := ReadRecord(b.Record())
	if err != nil {
		return fmt.Errorf("batch %d of %s: %w", b.First, b.Origin, err)
	}
	folded, _ := l.folded()
	l.held.State = l.held.From(folded.terms[0].Number).Apply(rec, b)
	l.held.Heads, l.held.Records = nil, l.held.Records.With(b.Last())
	return nil
}
