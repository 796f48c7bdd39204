// Package windows computes window rules in the fold, and reads their results.
// Each window is emitted once when the watermark reaches its end, and again, as
// a numbered revision, for each batch that changes it afterwards.
//
// The usual way is in two files, each in the order in which it runs. take.go adds a
// batch's events to their windows, and close.go closes the windows and emits them.
// The other files hold the rarer cases (sessions, work that takes several steps, a changed rule),
// the layout in the store, and the reads.
package windows

import (
	"cmp"
	"fmt"

	"replicator/internal/base/codec"
	"replicator/internal/fold/task"
	"replicator/internal/rules"
	"replicator/internal/storage/keyspace"
	"replicator/internal/storage/store"
	"replicator/vclock"
	"replicator/windowing"
)

// RuleName returns the name under which a window rule is computed.
func RuleName(name string) string { return "windows." + name }

// phase says what a task is doing. The numbers are stored.
type phase uint64

const (
	// live closes and revises windows as they fall due.
	live phase = iota
	// history fills a new table, and emits no result.
	history
	// handOver compares the old table with the new.
	handOver
)

// Task computes one window rule.
type Task struct {
	task.Env
	name  string
	rule  *rules.Window
	table *table
	// ahead holds the next events of the batch, and sample is the one being added.
	ahead  [readAhead]sample
	sample *sampler
	// touched holds the windows that the current batch has opened, moved or reopened.
	touched []timer
	current currentBatch
	spent   spent
	// partial has the results that were last emitted with a member missing. It outlasts a change of the rule.
	partial timerQueue

	phase phase
	// generation counts the computations from history, and names the table of the latest.
	generation uint64
	// layout is that of the rule when the table was begun.
	layout    rules.Layout
	watermark *windowing.Watermark
	coverage
	// frozenUntil is the latest end of a frozen window.
	frozenUntil windowing.Time
	old         predecessor
	carry       carry

	// second is the place from which the table is under semantics 2.
	second vclock.Place

	omissions Omissions
	// noted is set for the aggregates whose paths need not be looked for again.
	noted []bool
}

// NewTask returns the task of a rule, going on from what the store holds.
func NewTask(name string, rule *rules.Window, env task.Env) (*Task, error) {
	t := &Task{Env: env, name: name, rule: rule, noted: make([]bool, len(rule.Aggregates))}
	for i := range t.ahead {
		t.ahead[i].rule = rule
	}
	if data, found := env.Store.Get(t.metaKey()); found {
		if err := t.decode(data); err != nil {
			return nil, fmt.Errorf("read the state of %s: %w", RuleName(name), err)
		}
	}
	t.table, t.partial = newTable(env.Store, name, t.generation), loadTimers(env.Store, t.sharedKey('p'))
	return t, cmp.Or(t.loadOmissions(), t.loadSecond(), t.loadCarry(), t.loadOutputs(), t.table.failure())
}

// Reads implements task.Task.
func (t *Task) Reads() []string { return []string{t.rule.Input.Stream} }

// Fingerprint implements task.Task.
func (t *Task) Fingerprint() string { return t.rule.Fingerprint }

// Watermark implements task.Watermarked.
func (t *Task) Watermark() *windowing.Watermark { return t.watermark }

func (t *Task) sessions() bool { return t.rule.Shape.Gap > 0 }

// Cached implements task.Task.
func (t *Task) Cached() int {
	return t.table.cache.used*(384+48*len(t.layout.Names)) + t.table.cache.bytes
}

// Tidy implements task.Task.
func (t *Task) Tidy(horizon vclock.Stamp, _ vclock.Clock) error {
	t.forgetSeals(horizon)
	t.table.flush()
	t.table.cache = newCache()
	t.table.dirty = nil
	t.unspill()
	t.saveOmissions()
	t.Store.Put(t.metaKey(), t.encode())
	return t.table.failure()
}

// Drop implements task.Task.
func (t *Task) Drop(vclock.Stamp) error {
	all := keyspace.Windows.Named(t.name)
	t.Store.DeleteRange(all, store.PrefixEnd(all))
	return t.Store.Err()
}

// metaKey is the prefix of all the rule's other keys.
func (t *Task) metaKey() []byte { return keyspace.Windows.Named(t.name) }

func (t *Task) encode() []byte {
	var w codec.Writer
	w.Uint(uint64(t.phase))
	w.Uint(t.generation)
	w.Texts(t.layout.Aggregates())
	w = task.AppendTime(w, t.complete)
	w = task.AppendTime(w, t.frozenUntil)
	t.old.write(&w)
	t.current.write(&w)
	w, _ = t.watermark.AppendBinary(w)
	return w
}

func (t *Task) decode(data []byte) error {
	r := codec.NewReader(data)
	t.phase, t.generation, t.layout.Names, t.complete = phase(r.Uint()), r.Uint(), r.Texts(), task.ReadTime(r)
	t.frozenUntil, t.old, t.current = task.ReadTime(r), readPredecessor(r), readCurrentBatch(r)
	t.watermark = &windowing.Watermark{Timing: t.rule.Timing}
	if err := t.watermark.UnmarshalBinary(r.Rest()); err != nil {
		return err
	}
	return r.Close()
}

// saveOutputs keeps the formulas with the table, since its results are rendered again after the rule has changed.
func (t *Task) saveOutputs() {
	if len(t.layout.Outputs) > 0 {
		var w codec.Writer
		w.Texts(t.layout.Formulas())
		t.Store.Put(t.table.outputs, w)
	}
}

func (t *Task) loadOutputs() error {
	err := t.table.addOutputs(&t.layout)
	if err == nil && t.old.generation > 0 {
		err = t.oldTable().addOutputs(&t.old.layout)
	}
	return err
}

func (t *table) addOutputs(layout *rules.Layout) (err error) {
	data, found := t.store.Get(t.outputs)
	if !found {
		return nil
	}
	r := codec.NewReader(data)
	*layout, err = rules.LoadLayout(layout.Names, r.Texts())
	return cmp.Or(r.Close(), err)
}

// sharedKey begins a key that belongs to no table, and so outlasts a change of the rule.
func (t *Task) sharedKey(part byte) codec.Writer {
	key := keyspace.Windows.Named(t.name)
	key.Fixed(0)
	return append(key, part)
}
