// Package joins computes interval joins in the fold. Each pair of a left and a
// right event with one key, the right no earlier and at most `within` later, is
// emitted once. An event with no partner is emitted once the watermark has passed
// the last time that a partner could have. Events wait in the store, not on the heap.
package joins

import (
	"cmp"
	"fmt"

	"replicator/internal/base/codec"
	"replicator/internal/base/jsonout"
	"replicator/internal/base/reason"
	"replicator/internal/fold/derived"
	"replicator/internal/fold/task"
	"replicator/internal/rules"
	"replicator/internal/storage/keyspace"
	"replicator/internal/storage/store"
	"replicator/vclock"
	"replicator/windowing"
)

// RuleName returns the name under which a join is computed.
func RuleName(name string) string { return "joins." + name }

// Stream returns the derived stream of a join.
func Stream(name string) string { return "join." + name }

// Task computes one join.
type Task struct {
	task.Env
	name  string
	rule  *rules.Join
	table table
	step  step
	// queue is the backlog while it is in memory, and queued its bytes.
	queue  []*entry
	queued int

	watermark *windowing.Watermark
	// floor is where the watermark of the rule's last version stood.
	floor windowing.Time
	// start is the history that this version of the rule read.
	start task.Start
	// changed is set if the rule had an earlier version.
	changed bool
	// reading is set while history is read. No timer fires meanwhile: the watermark takes
	// another course than it first did, and would report events whose match has been emitted.
	reading bool
	current currentBatch
}

// currentBatch is the batch that the task is taking. All its events are judged by one horizon and one watermark.
type currentBatch struct {
	horizon   vclock.Stamp
	watermark windowing.Time
	// backlog is set while some of its events are queued for a later step.
	backlog bool
	arrival arrival
}

// NewTask returns the task of a rule, going on from what the store holds.
func NewTask(name string, rule *rules.Join, env task.Env) (*Task, error) {
	t := &Task{Env: env, name: name, rule: rule, table: newTable(env.Store, name), floor: windowing.Earliest}
	if data, found := env.Store.Get(keyspace.Joins.Named(name)); found {
		var err error
		t.current.arrival, err = t.table.loadArrival()
		if err := cmp.Or(err, t.decode(data)); err != nil {
			return nil, fmt.Errorf("read the state of %s: %w", RuleName(name), err)
		}
	}
	return t, t.table.failure()
}

// Reads implements task.Task.
func (t *Task) Reads() []string {
	if t.rule.Left.Stream == t.rule.Right.Stream {
		return []string{t.rule.Left.Stream}
	}
	return []string{t.rule.Left.Stream, t.rule.Right.Stream}
}

// Fingerprint implements task.Task.
func (t *Task) Fingerprint() string { return t.rule.Fingerprint }

// Watermark implements task.Watermarked.
func (t *Task) Watermark() *windowing.Watermark { return t.watermark }

// Start implements task.Task. Of an earlier version, only the notes on what it emitted stay.
func (t *Task) Start(s task.Start) error {
	if t.watermark != nil && !t.reading {
		t.floor = t.watermark.Complete(s.Now)
	}
	t.table.clear()
	t.reading = true
	t.changed = t.watermark != nil
	t.watermark = windowing.NewWatermark(t.rule.Timing, t.Members, s.Now)
	t.start = s
	t.current, t.queue, t.queued = currentBatch{}, nil, 0
	if s.Truncated {
		why := reason.JoinNotRecomputed.With("before", s.From.String())
		t.Out.Emit(derived.Rejected, derived.Event{
			ID: s.IncompleteID(RuleName(t.name), t.Semantics), Type: "join.not_recomputed", Time: s.Now, Home: t.HomeOf([]byte(t.name)),
			Data: t.Out.Because(jsonout.Object{}.Text("rule", t.name), why).Text("before", s.From.String()).Raw("event", []byte("null")),
		})
	}
	return t.table.failure()
}

// GoLive implements task.Task.
func (t *Task) GoLive(now vclock.Stamp) error {
	t.watermark.Advance(now)
	t.watermark.Raise(t.floor)
	t.reading = false
	return nil
}

// Cached implements task.Task.
func (t *Task) Cached() int { return t.queued }

// Tidy implements task.Task.
func (t *Task) Tidy(horizon vclock.Stamp, _ vclock.Clock) error {
	if t.current.backlog {
		horizon = min(horizon, t.current.horizon)
	}
	t.spill()
	t.table.saveArrival(t.current.arrival)
	t.table.forget(horizon)
	t.Store.Put(keyspace.Joins.Named(t.name), t.encode())
	return t.table.failure()
}

// Drop implements task.Task.
func (t *Task) Drop(vclock.Stamp) error {
	all := keyspace.Joins.Named(t.name)
	t.Store.DeleteRange(all, store.PrefixEnd(all))
	return t.Store.Err()
}

func (t *Task) encode() []byte {
	var w codec.Writer
	for _, s := range []vclock.Stamp{t.start.Now, t.start.From, t.current.horizon} {
		w.Stamp(s)
	}
	w.Bool(t.reading)
	w.Bool(t.current.backlog)
	w.Bool(t.changed)
	w = task.AppendTime(w, t.current.watermark)
	w = task.AppendTime(w, t.floor)
	w = task.AppendTime(w, t.table.nextTimer)
	w, _ = t.watermark.AppendBinary(w)
	return w
}

func (t *Task) decode(data []byte) error {
	r := codec.NewReader(data)
	t.start.Now, t.start.From = r.Stamp(), r.Stamp()
	t.current.horizon, t.reading, t.current.backlog, t.changed = r.Stamp(), r.Bool(), r.Bool(), r.Bool()
	t.current.watermark, t.floor, t.table.nextTimer = task.ReadTime(r), task.ReadTime(r), task.ReadTime(r)
	t.watermark = &windowing.Watermark{Timing: t.rule.Timing}
	if err := t.watermark.UnmarshalBinary(r.Rest()); err != nil {
		return err
	}
	return r.Close()
}
