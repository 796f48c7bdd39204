package windowview

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"

	"replicator/internal/base/wire"
	"replicator/internal/event"
	"replicator/internal/fold"
	"replicator/internal/fold/windows"
	"replicator/internal/journal/batch"
	"replicator/internal/mesh/settle"
	"replicator/internal/rules/expr"
	"replicator/vclock"
	"replicator/windowing"
)

// ErrNoResult reports a key and start that no settled event has a window at.
var ErrNoResult = errors.New("there is no such result")

// ExplainQuery asks for the events behind one result.
type ExplainQuery struct {
	Name  string
	Key   []string
	Start windowing.Time
	// Skip is how many of them earlier pages have given.
	Skip            uint64
	Limit, MaxBytes int
}

// Explain reads a result's events from the journal, and adds them all up again.
func (v *View) Explain(ctx context.Context, q ExplainQuery) (wire.Explanation, error) {
	var audit *windows.Audit
	var at fold.Progress
	err := v.fold.Exclusive(func(state fold.View) error {
		return withTask(state, q.Name, func(task *windows.Task) (err error) {
			audit, err = task.Audit(expr.JoinKey(q.Key), q.Start, state.LogTime())
			if audit == nil && err == nil {
				return ErrNoResult
			}
			at = state.Progress
			return err
		})
	})
	if err != nil {
		return wire.Explanation{}, err
	}

	out := wire.Explanation{Result: addSilent(audit.Result, at, q.Name), Counted: audit.Events, Origins: map[string]uint64{}, Events: []json.RawMessage{}}
	size := 0
	err = v.scan(ctx, at.Rules.Windows[q.Name].Input.Stream, at.Heads.Clock(), audit, func(raw []byte, place vclock.Place) {
		out.Found++
		if out.Found > q.Skip && len(out.Events) < q.Limit && size < q.MaxBytes {
			out.Events = append(out.Events, event.AppendDelivered(nil, raw, place))
			size += len(raw)
		}
		out.Origins[place.Origin.Region]++
	})
	out.Sum = audit.Sum()
	out.Matches = out.Found == out.Counted && bytes.Equal(out.Sum, out.Result.Values)
	out.Trimmed = out.Found < out.Counted && audit.MayBeTrimmed(v.journal.Trimmed().Stamp()) || !out.Matches && audit.Carried()
	return out, err
}

// scan calls found for the retained events that an audit counts.
func (v *View) scan(ctx context.Context, stream string, within vclock.Clock, audit *windows.Audit, found func([]byte, vclock.Place)) error {
	var unpacker batch.Unpacker
	history := settle.NewHistory(v.journal, []string{stream}, nil, v.fold.Place)
	for ctx.Err() == nil {
		b, err := history.Peek(within)
		if b.Batch == nil || audit.Compare(b.Place(0), b.Anchor) > 0 {
			return err
		}
		history.Pop(b)
		skipped := audit.Compare(b.Place(0), b.Anchor) < 0
		err = v.fold.View(func(fold.View) error {
			skipped = skipped || audit.KeptOut(b.Place(0))
			return nil
		})
		if err != nil {
			return err
		}
		if skipped {
			continue
		}
		events, unpackErr := unpacker.Unpack(b.Batch)
		dropped, err := v.fold.Dropped(b.Batch)
		if err := errors.Join(unpackErr, err); err != nil {
			return err
		}
		for i, raw := range events {
			if dropped.Has(i) {
				continue
			}
			e := event.View(raw)
			counted := audit.Add(&e, b.Place(i))
			if counted {
				found(raw, b.Place(i))
			}
		}
	}
	return ctx.Err()
}
