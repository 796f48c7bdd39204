package fold

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"replicator/internal/base/codec"
	"replicator/internal/base/jsonout"
	"replicator/internal/base/reason"
	"replicator/internal/base/wire"
	"replicator/internal/fold/derived"
	"replicator/internal/journal/batch"
	"replicator/internal/rules"
	"replicator/internal/storage/keyspace"
	"replicator/internal/storage/store"
	"replicator/vclock"
)

// RulesTopic is the topic of the control records that hold the rules.
const RulesTopic = "$rules"

// InForce is the rules that have settled. It is never changed.
type InForce struct {
	*rules.Rules
	// Version counts the changes that have taken effect.
	Version uint64
	// Document is their canonical form. Their record adds the zone data.
	Document, record []byte
	// Inputs has those of earlier and removed rules too, since their results outlive them.
	Inputs rules.Inputs

	// appliedAt holds the records that applied exactly these rules, the first of each origin.
	appliedAt vclock.Clock
	// windows is the history of the dedup window, oldest first.
	windows []dedupWindow
	// sagasBegan holds, for each saga, what had settled when its start was last changed.
	sagasBegan map[string]vclock.Clock
}

// Author names the token that applied the rules, if there was one.
func (r *InForce) Author() string { return rules.AuthorOf(r.record) }

// SagaBegan covers the events that are too old to start a saga.
func (r *InForce) SagaBegan(name string) vclock.Clock { return r.sagasBegan[name] }

func (r *InForce) sagasBeganAfter(next *rules.Rules, settled vclock.Clock) map[string]vclock.Clock {
	began := map[string]vclock.Clock{}
	for name, rule := range next.Sagas {
		began[name] = settled
		if old := r.Sagas[name]; old != nil && old.Stream == rule.Stream && old.Type == rule.Type {
			began[name] = r.sagasBegan[name]
		}
	}
	return began
}

// dedupWindow is in force for the stamps above after.
type dedupWindow struct {
	after  vclock.Stamp
	length time.Duration
}

// Expiry returns the stamp from which a copy of an event that was taken at the given stamp counts as new.
func (r *InForce) Expiry(taken vclock.Stamp) vclock.Stamp {
	i := len(r.windows) - 1
	for i > 0 && taken <= r.windows[i].after {
		i--
	}
	return taken.Add(r.windows[i].length)
}

func (r *InForce) expired(now vclock.Stamp) (before vclock.Stamp) {
	for i, w := range r.windows {
		before = max(w.after, now.Add(-w.length))
		if i+1 < len(r.windows) && before <= r.windows[i+1].after {
			break
		}
	}
	return before
}

// changeOutcome is what a record of rules comes to at its place.
type changeOutcome int

const (
	changeWins changeOutcome = iota
	changeLoses
	// These have the rules in force. One that repeats them is the first of its origin to do so.
	changeRepeats
	changeIsKnown
)

// take judges the next record, and notes it in a copy of the rules in force. It parses nothing.
func (r *InForce) take(b *batch.Batch) changeOutcome {
	same := bytes.Equal(rules.DocumentOf(b.Record()), r.Document)
	switch {
	case same && (r.Version == 0 || r.appliedAt.Get(b.Origin) > 0):
		return changeIsKnown
	case same:
		r.appliedAt = r.appliedAt.With(b.Last())
		return changeRepeats
	case r.Version > 0 && !slices.ContainsFunc(r.appliedAt, b.Follows):
		return changeLoses
	}
	r.record = bytes.Clone(b.Record())
	r.Document, r.Version, r.appliedAt = rules.DocumentOf(r.record), r.Version+1, vclock.Clock{b.Last()}
	return changeWins
}

// ApplyRules puts a change in force if its author knew the rules that it replaces.
func (tx Tx) ApplyRules(b *batch.Batch) error {
	f, p := tx.fold, tx.Progress
	next := *p.Rules
	outcome := next.take(b)
	switch outcome {
	case changeIsKnown:
		return nil
	case changeRepeats:
	case changeLoses:
		f.loseRules(p, b, tx.At)
		return nil
	case changeWins:
		parsed, err := rules.Load(next.record)
		if err != nil {
			return err
		}
		next.Rules = parsed
		next.sagasBegan = p.Rules.sagasBeganAfter(parsed, p.Heads.Clock())
		if p.Events.Position == 0 {
			// Identities expire in the order of their stamps, so a window that none was taken under would still hold back all later ones.
			next.windows = []dedupWindow{{0, parsed.DedupWindow}}
		} else if parsed.DedupWindow != p.Rules.DedupWindow {
			next.windows = append(slices.Clip(next.windows), dedupWindow{tx.At, parsed.DedupWindow})
		}
		if err := cmp.Or(next.noteInputs(f.opts.Store), f.changeJobs(p, parsed)); err != nil {
			return err
		}
		tx.LogChange(tx.At, b.Origin.Region, next.Author(), wire.ChangeRules, strconv.FormatUint(next.Version, 10))
	}
	p.Rules = &next
	f.opts.Store.Put(keyspace.Rules.Key(), next.encode())
	return tx.reviewPresence()
}

func lostKey(at vclock.Place) []byte {
	key := keyspace.LostRules.Key()
	key.Place(at)
	return key
}

func (f *Fold) loseRules(p *Progress, b *batch.Batch, at vclock.Stamp) {
	why := reason.RulesLost.With("region", b.Origin.Region, "version", strconv.FormatUint(p.Rules.Version, 10), "winner", p.Rules.appliedAt[0].Origin.Region)
	f.opts.Store.Put(lostKey(b.Place(0)), []byte(why.Error()))
	id := derived.ID("rules", b.Stamp.String(), b.Origin.Region)
	change := jsonout.Object{}.Text("specversion", "1.0").Text("id", id.String()).Text("source", "replicator").Text("type", "rules.changed").
		Text("time", b.Stamp.String()).Text("originregion", b.Origin.Region).Raw("data", rules.DocumentOf(b.Record()))
	f.derived.Emit(derived.Rejected, derived.Event{
		ID: id, Type: "rules.rejected", Time: at, Home: b.Origin.Region,
		Data: f.derived.Because(jsonout.Object{}.Text("rule", "rules"), why).Raw("event", change.Close()),
	})
}

// LostRules returns why the change of rules at a settled place lost, or "" if it did not.
func (v View) LostRules(at vclock.Place) string {
	text, _ := v.State.Get(lostKey(at))
	return string(text)
}

func (r *InForce) encode() []byte {
	var w codec.Writer
	w.Uint(r.Version)
	w.Bytes(r.record)
	w.Clock(r.appliedAt)
	w.Len(len(r.sagasBegan))
	for _, name := range slices.Sorted(maps.Keys(r.sagasBegan)) {
		w.Text(name)
		w.Clock(r.sagasBegan[name])
	}
	for _, window := range r.windows {
		w.Stamp(window.after)
		w.Int(int64(window.length))
	}
	return w
}

func loadRules(state *store.Store) (_ *InForce, err error) {
	data, found := state.Get(keyspace.Rules.Key())
	if !found {
		initial := rules.Default()
		return &InForce{Rules: initial, Document: initial.Canonical(), windows: []dedupWindow{{0, initial.DedupWindow}}}, state.Err()
	}
	r := codec.NewReader(data)
	in := &InForce{Version: r.Uint(), record: r.Bytes(), appliedAt: r.Clock(), sagasBegan: map[string]vclock.Clock{}}
	for range r.Len() {
		name := r.Text()
		in.sagasBegan[name] = r.Clock()
	}
	for r.More() {
		in.windows = append(in.windows, dedupWindow{r.Stamp(), time.Duration(r.Int())})
	}
	in.Document = rules.DocumentOf(in.record)
	in.Rules, err = rules.Load(in.record)
	if err := cmp.Or(r.Close(), err, in.loadInputs(state)); err != nil {
		return nil, fmt.Errorf("read the rules in force: %w", err)
	}
	return in, nil
}

// noteInputs adds the inputs of the rules that have just come into force.
func (r *InForce) noteInputs(state *store.Store) (err error) {
	r.Inputs, err = r.Inputs.With(r.record)
	if err != nil {
		return err
	}
	data, err := json.Marshal(r.Inputs)
	state.Put(keyspace.Inputs.Key(), data)
	return err
}

func (r *InForce) loadInputs(state *store.Store) error {
	if data, found := state.Get(keyspace.Inputs.Key()); found {
		if err := json.Unmarshal(data, &r.Inputs); err != nil {
			return fmt.Errorf("read the inputs of the rules: %w", err)
		}
	}
	return state.Err()
}
