// Package replay shows what other rules would have given. It runs the present and
// the proposed version of each rule that differs over the same settled history,
// as the fold would run a new rule, and compares the results. It writes only to
// scratch files, which it removes, and the fold goes on meanwhile.
package replay

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"replicator/internal/base/problem"
	"replicator/internal/base/wire"
	"replicator/internal/fold"
	"replicator/internal/fold/joins"
	"replicator/internal/fold/keyed"
	"replicator/internal/fold/windows"
	"replicator/internal/journal"
	"replicator/internal/rules"
	"replicator/vclock"
)

// Options is what a Runner works with.
type Options struct {
	// Dir is the scratch directory. It exists only during a replay.
	Dir     string
	Journal *journal.Journal
	Fold    *fold.Fold
	// Space returns the bytes that the region may still use.
	Space func() (free, total int64, err error)
}

// Runner runs one replay at a time.
type Runner struct {
	opts    Options
	running sync.Mutex
	needed  atomic.Int64
}

// New returns a runner, and removes what a crash during a replay has left.
func New(opts Options) (*Runner, error) {
	r := &Runner{opts: opts}
	r.needed.Store(math.MaxInt64)
	if err := os.RemoveAll(opts.Dir); err != nil {
		return nil, fmt.Errorf("remove the files of an earlier replay: %w", err)
	}
	return r, nil
}

// Needed returns the stamp from which the journal must be kept for the replay under way.
func (r *Runner) Needed() vclock.Stamp { return vclock.Stamp(r.needed.Load()) }

// Run compares the proposed rules with those in force, and lists up to limit differences for each rule.
func (r *Runner) Run(ctx context.Context, proposed *rules.Rules, limit int) (wire.Replay, error) {
	if !r.running.TryLock() {
		return wire.Replay{}, problem.New(problem.Busy, "another replay is running in this region; try again when it has finished, or ask another region")
	}
	defer r.running.Unlock()
	// Everything is held first, so that no trim passes the horizon as it is read.
	r.needed.Store(0)
	defer r.needed.Store(math.MaxInt64)
	p := r.opts.Fold.Progress()
	r.needed.Store(int64(p.Delays.Kept(p.Horizon)))

	changes, _ := rules.Diff(p.Rules.Rules, proposed)
	answer := wire.Replay{
		Version: p.Rules.Version, From: p.Horizon.Time(), Until: p.LogTime().Time(),
		Changes: append([]string{}, changes...), Rules: []wire.ReplayedRule{},
	}
	before, errBefore := computedRules(p.Rules.Rules)
	after, errAfter := computedRules(proposed)
	if err := errors.Join(errBefore, errAfter); err != nil {
		return answer, err
	}
	all := maps.Clone(before)
	maps.Copy(all, after)
	list := &listing{limit: limit, room: maxListBytes}
	for _, rule := range slices.Sorted(maps.Keys(all)) {
		if bytes.Equal(before[rule].text, after[rule].text) {
			continue
		}
		c := comparison{Options: r.opts, at: p, rule: rule, computed: all[rule], list: list}
		result, err := c.run(ctx, proposed)
		if err != nil {
			return answer, fmt.Errorf("replay %s: %w", rule, err)
		}
		answer.Rules = append(answer.Rules, result)
	}
	return answer, nil
}

// computed is a rule that has a task.
type computed struct {
	name string
	// text is equal for two versions that give the same results.
	text json.RawMessage
}

func computedRules(r *rules.Rules) (map[string]computed, error) {
	var document struct {
		Streams        map[string]struct{ Conflicts json.RawMessage }
		Windows, Joins map[string]json.RawMessage
	}
	if err := json.Unmarshal(r.Canonical(), &document); err != nil {
		return nil, err
	}
	all := map[string]computed{}
	for name, stream := range document.Streams {
		if r.Streams[name].Conflicts != nil {
			all[keyed.RuleName(name)] = computed{name, stream.Conflicts}
		}
	}
	for name, text := range document.Windows {
		all[windows.RuleName(name)] = computed{name, text}
	}
	for name, text := range document.Joins {
		all[joins.RuleName(name)] = computed{name, text}
	}
	return all, nil
}
