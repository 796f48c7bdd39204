// Package windows computes window rules in the fold, and reads their results.
// Each window is emitted once when the watermark reaches its end, and again, as
// a numbered revision, for each batch that changes it afterwards.
package windows

import (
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
	current current

	phase      phase
	generation uint64
	names      []string
	watermark  *windowing.Watermark
	// complete is the time before which no window may start, since events of it may have been trimmed.
	complete windowing.Time
	// frozenUntil is the latest end of a frozen window.
	frozenUntil windowing.Time
	old         predecessor
}

// NewTask returns the task of a rule, going on from what the store holds.
func NewTask(name string, rule *rules.Window, env task.Env) (*Task, error) {
	t := &Task{Env: env, name: name, rule: rule}
	for i := range t.ahead {
		t.ahead[i].rule = rule
	}
	if data, found := env.Store.Get(t.metaKey()); found {
		if err := t.decode(data); err != nil {
			return nil, fmt.Errorf("read the state of %s: %w", RuleName(name), err)
		}
	}
	t.table = newTable(env.Store, name, t.generation)
	return t, t.table.failure()
}

// Reads implements compute.Task.
func (t *Task) Reads() []string { return []string{t.rule.Input.Stream} }

// Fingerprint implements compute.Task.
func (t *Task) Fingerprint() string { return t.rule.Fingerprint }

// Watermark implements compute.Watermarked.
func (t *Task) Watermark() *windowing.Watermark { return t.watermark }

func (t *Task) sessions() bool { return t.rule.Shape.Gap > 0 }

// Cached implements compute.Task.
func (t *Task) Cached() int { return t.table.cache.used * (384 + 96*len(t.names)) }

// Tidy implements compute.Task.
func (t *Task) Tidy(horizon vclock.Stamp, _ vclock.Clock) error {
	t.forgetSeals(horizon)
	t.table.flush()
	t.table.cache, t.table.dirty = newCache(), nil
	t.Store.Put(t.metaKey(), t.encode())
	return t.table.failure()
}

// Drop implements compute.Task.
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
	w.Texts(t.names)
	w = t.frozenUntil.Append(t.complete.Append(w))
	t.old.write(&w)
	t.current.write(&w)
	return t.watermark.Append(w)
}

func (t *Task) decode(data []byte) (err error) {
	r := codec.NewReader(data)
	t.phase, t.generation, t.names, t.complete = phase(r.Uint()), r.Uint(), r.Texts(), readTime(r)
	t.frozenUntil, t.old, t.current = readTime(r), readPredecessor(r), readCurrent(r)
	t.watermark, err = windowing.DecodeWatermark(r.Rest(), t.rule.Timing)
	if err != nil {
		return err
	}
	return r.Close()
}
