// Package windowview reads windows ahead of the fold: the settled results, with
// the tallies of the unsettled events that the region holds merged in. It moves
// no watermark and emits nothing.
package windowview

import (
	"bytes"
	"context"
	"errors"
	"sync/atomic"

	"replicator/internal/base/clock"
	"replicator/internal/base/wire"
	"replicator/internal/fold"
	"replicator/internal/fold/provisional"
	"replicator/internal/fold/windows"
	"replicator/internal/journal"
	"replicator/internal/rules/expr"
	"replicator/internal/storage/store"
	"replicator/windowing"
)

var (
	// ErrNoRule reports a name that the settled rules have no window of.
	ErrNoRule = errors.New("there is no such window rule")
	// ErrComputing reports a rule that is reading history, or emitting what is due.
	ErrComputing = errors.New("the rule is being computed")
)

// keysAtOnce bounds the keys that are read while the fold waits.
const keysAtOnce = 256

// View is safe for concurrent use.
type View struct {
	*provisional.Overlay
	journal *journal.Journal
	fold    *fold.Fold
	// counts is used with the overlay's lock.
	counts windows.Counts
	// omissions is the last answer of Omissions.
	omissions atomic.Pointer[map[string]windows.Omissions]
}

// New returns a view that keeps its overlay in an empty store.
func New(j *journal.Journal, f *fold.Fold, scratch *store.Store, c clock.Clock) *View {
	v := &View{journal: j, fold: f}
	v.Overlay = provisional.New(j, f, scratch, c, &indexer{View: v})
	return v
}

// Query selects results of one rule.
type Query struct {
	Name string
	// Key is the first parts of the keys, and Starts holds the starts.
	Key             []string
	Starts          windowing.Span
	From            Position
	Limit, MaxBytes int
}

// Page answers a Query.
type Page struct {
	Results []wire.WindowResult
	// Next is nil on the last page.
	Next *Position
	// Progress, Watermark, Complete and Omissions are as they stood when the page was begun.
	Progress  fold.Progress
	Watermark fold.Watermark
	Complete  windowing.Time
	Omissions windows.Omissions

	bytes int
	last  Position
}

// withTask calls read with a rule's task, while the fold waits.
func withTask(state fold.View, name string, read func(*windows.Task) error) error {
	task, found := state.Task(windows.RuleName(name)).(*windows.Task)
	if !found {
		return ErrNoRule
	}
	if !task.Ready(state.LogTime()) {
		return ErrComputing
	}
	return read(task)
}

// Read returns one page of results, by key and then start.
func (v *View) Read(ctx context.Context, q Query) (*Page, error) {
	page, prefix := &Page{Results: []wire.WindowResult{}}, expr.JoinKey(q.Key)
	from := q.From.Key
	if bytes.Compare(from, prefix) < 0 {
		from = prefix
	}
	for first, more := true, true; more; first = false {
		read := func(state fold.View) error {
			return withTask(state, q.Name, func(task *windows.Task) (err error) {
				if first {
					page.Progress, page.Complete, page.Omissions = state.Progress, task.Complete(), task.Omissions()
					page.Watermark = fold.WatermarkOf(windows.RuleName(q.Name), task, state.LogTime())
				} else if state.Rules.Version != page.Progress.Rules.Version {
					return ErrComputing
				}
				from, more, err = v.readKeys(state, task, q, prefix, from, page)
				return err
			})
		}
		if err := errors.Join(ctx.Err(), v.Locked(func() error { return v.WithFold(v.fold.Exclusive, read) })); err != nil {
			return nil, err
		}
	}
	return page, nil
}

// readKeys adds the results of some keys to a page, and returns where to go on.
func (v *View) readKeys(state fold.View, task *windows.Task, q Query, prefix, from []byte, page *Page) (next []byte, more bool, err error) {
	unsettled := windows.Unsettled{Table: &v.Table, Folded: state.Heads, Indexed: v.Indexed(), Counts: &v.counts}
	for range keysAtOnce {
		key, err := v.nextKey(task, q.Name, from)
		if err != nil || key == nil || !bytes.HasPrefix(key, prefix) {
			return nil, false, err
		}
		in := windows.Range{After: windowing.Earliest, Starts: q.Starts}
		if bytes.Equal(key, q.From.Key) {
			in.After = q.From.End
		}
		err = task.Read(key, in, state.LogTime(), unsettled, func(result wire.WindowResult) bool {
			return page.add(q, key, addSilent(result, state.Progress, q.Name))
		})
		if err != nil || page.Next != nil {
			return nil, false, err
		}
		from = append(bytes.Clone(key), 0)
	}
	return from, true, nil
}

// nextUnsettled returns the overlay's first key from the given one on. A seek can land
// among the entries of an earlier key, which are then skipped.
func (v *View) nextUnsettled(name string, from []byte) []byte {
	key := windows.KeyOfRecord(v.NextKey(name, from))
	if key != nil && bytes.Compare(key, from) < 0 {
		return windows.KeyOfRecord(v.NextKey(name, append(key, 0xff)))
	}
	return key
}

func (p *Page) add(q Query, key []byte, result wire.WindowResult) bool {
	if len(p.Results) == q.Limit || p.bytes >= q.MaxBytes {
		p.Next = &p.last
		return false
	}
	const fixedBytes = 160
	p.Results = append(p.Results, result)
	p.bytes += fixedBytes + len(key) + len(result.Values)
	p.last = Position{key, windowing.TimeOf(result.End)}
	return true
}
