package salvage

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"replicator/internal/journal"
	"replicator/internal/journal/batch"
)

// audit finds out whether all that the journal holds past its cuts has settled in
// a new place. It publishes nothing, so every node of a region can keep one.
type audit struct {
	opts *Options
	// cleared is the latest cuts past which everything has settled.
	cleared atomic.Pointer[batch.Cuts]

	mu   sync.Mutex
	cuts batch.Cuts
	pass *pass
}

// open reports whether there may be void batches that have not settled. It reads none of them.
func (a *audit) open() bool {
	cleared := a.cleared.Load()
	return (cleared == nil || !cleared.Cover(a.opts.Journal.Cuts())) && len(a.opts.Journal.Voided()) > 0
}

// check goes on as far as the first run that has not settled, and reports whether there is one.
func (a *audit) check() (open bool, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.open() {
		return false, nil
	}
	if cuts := a.opts.Journal.Cuts(); a.pass == nil || !slices.Equal(cuts, a.cuts) {
		a.cuts, a.pass = cuts, newPass(history{opts: a.opts}, readVoided(a.opts.Journal))
	}
	for p := a.pass; !p.done(); {
		if len(p.runs) > 0 {
			if settled, err := a.opts.Fold.Salvaged(p.runs[0].stranded); !settled || err != nil {
				return true, err
			}
			p.runs = p.runs[1:]
			continue
		}
		moved, err := p.advance()
		if errors.Is(err, journal.ErrTrimmed) {
			a.pass = nil // a trim that began before the last cut has removed what the pass was reading
			return true, nil
		} else if err != nil || !moved && !p.ended {
			return true, err
		}
	}
	a.cleared.Store(new(a.cuts))
	a.pass = nil
	return a.open(), nil
}
