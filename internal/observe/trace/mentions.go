package trace

import (
	"bytes"
	"context"
	"fmt"
	"sort"

	"github.com/tidwall/gjson"

	"replicator/internal/base/wire"
	"replicator/internal/feed/recent"
	"replicator/internal/fold"
	"replicator/internal/fold/derived"
	"replicator/vclock"
)

// bytesAtOnce bounds what is read of a derived stream while the fold waits.
const bytesAtOnce = 1 << 20

// before returns the position of the last event of a derived stream that is stamped before the given stamp.
func (t *trace) before(stream string, stamp vclock.Stamp) (position uint64, err error) {
	err = t.Fold.View(func(v fold.View) error {
		trimmed, length := v.Derived.Extent(stream)
		position = trimmed + uint64(sort.Search(int(length-trimmed), func(i int) (reached bool) {
			// View reports a failure of the store, and whoever reads on from the position any other.
			_ = v.Derived.Skim(stream, trimmed+uint64(i), trimmed+uint64(i)+1, func(_ []byte, at vclock.Place) bool {
				reached = at.Stamp >= stamp
				return false
			})
			return reached
		}))
		return nil
	})
	return position, err
}

// is reports whether a delivered event, which a derived one holds, is the traced one.
func (t *trace) is(e gjson.Result) bool {
	return e.Get("originregion").Str == t.at.Origin.Region && e.Get("originseq").Uint() == t.at.Seq && e.Get("stamp").Str == t.at.Stamp.String()
}

// mentions calls fn, under the fold's lock, for the events of a derived stream that may hold
// the traced one. It reports whether it has read all since that event.
func (t *trace) mentions(ctx context.Context, stream string, fn func(link wire.TraceLink, data gjson.Result)) (whole bool, err error) {
	if !t.out.Settled {
		return true, nil
	}
	needle := fmt.Appendf(nil, `"originseq":"%d","stamp":"%s"`, t.at.Seq, t.at.Stamp)
	position, err := t.before(stream, t.at.Stamp)
	for budget := recent.Budget; budget > 0 && !whole && err == nil; {
		if err := ctx.Err(); err != nil {
			return false, err
		}
		pause := budget - bytesAtOnce
		err = t.Fold.View(func(v fold.View) error {
			_, length := v.Derived.Extent(stream)
			whole = true
			return v.Derived.Scan(stream, position, length, func(raw []byte, at vclock.Place) bool {
				whole = budget > pause
				if !whole {
					return false
				}
				position, budget = at.Seq, budget-len(raw)
				if bytes.Contains(raw, needle) {
					fn(linkToDerived(stream, raw, at), gjson.GetBytes(raw, "data"))
				}
				return true
			})
		})
	}
	if t.at.Stamp < t.progress.Horizon {
		t.note("The event has passed retention, so what was derived from it may have been trimmed.")
		return false, err
	} else if !whole {
		t.note("Only the %d MiB of %s that follow the event were searched.", recent.Budget>>20, stream)
	}
	return whole, err
}

// report says that a rule could not use the event.
type report struct{ stream, rule, reason string }

func (t *trace) readReports(ctx context.Context) error {
	for _, stream := range []string{derived.Late, derived.Rejected} {
		if _, err := t.mentions(ctx, stream, func(link wire.TraceLink, data gjson.Result) {
			if t.is(data.Get("event")) && t.q.About(data.Get("stream").Str) {
				t.reports = append(t.reports, report{stream, data.Get("rule").Str, data.Get("reason").Str})
				t.addEffect(link)
			}
		}); err != nil {
			return err
		}
	}
	return nil
}
