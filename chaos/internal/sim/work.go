package sim

import "replicator/chaos/internal/checker"

// Work is the bytes that are read from the store and written to it, and recordWork more for each record.
// It is counted there, and not by the rules, so that what they forget to count shows.
const (
	recordWork = 64
	// stepWork is the most that one step of the fold may do. No batch of a run holds more than 1 MiB.
	stepWork = 16 << 20
)

func (n *node) touch(records, bytes int) { n.work += records*recordWork + bytes }

// watched holds each step of the fold to the bound, and notes that there is something to record.
func (n *node) watched(step func() (bool, error)) func() (bool, error) {
	w := n.w
	return func() (bool, error) {
		n.work = 0
		worked, err := step()
		w.counts.MostWork = max(w.counts.MostWork, n.work)
		if n.work > stepWork {
			w.note("a step of the fold of %s takes too much work", n.name)
			w.check.Report(checker.Bounded, "one step of the fold of %s read and wrote %d KiB, and the limit is %d KiB", n.name, n.work>>10, stepWork>>10)
		}
		if worked {
			w.check.Held(checker.Bounded)
			n.noteFolded()
		}
		return worked, err
	}
}
