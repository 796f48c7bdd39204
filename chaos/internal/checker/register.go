package checker

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"replicator/vclock"
)

// write is a settled write or decision, with all that the model asks of it.
type write struct {
	Stored
	kind string
	// copies has its own dot, and those of its twins.
	copies []vclock.Dot
	// data has the fields that it set, and under the fields policy those that it still owns.
	data map[string]string
	// followsUp is set if it knew of all the writes that make a conflict, which it then does not end.
	followsUp bool
}

// knew does not count a twin that comes later in w's own batch.
func (w *write) knew(other *write) bool {
	return slices.ContainsFunc(other.copies, func(d vclock.Dot) bool {
		return w.Knew.Has(d) && (d.Origin != w.Place.Origin || d.Seq < w.Place.Seq)
	})
}

// madeBefore reports whether w is late, and the other write was made after it without knowing of it.
func (w *write) madeBefore(other *write) bool {
	return w.Place.Compare(other.Place) < 0 && !w.knew(other)
}

func fieldsOf(object gjson.Result) map[string]string {
	fields := map[string]string{}
	for name, value := range object.Map() {
		fields[name] = value.Raw
	}
	return fields
}

// register is the naive model of one key. It follows the manual, and keeps no more than a list.
type register struct {
	Keyed
	held []*write
	// reports is what sys.conflicts must say of the key.
	reports []string
}

func lossText(loser, winner, reason string, fields []string) string {
	return fmt.Sprintf("%s loses to %s by %s %v", loser, winner, reason, fields)
}

func openText(ids []string) string { return fmt.Sprintf("%v are in conflict", ids) }

func (r *register) lose(loser, winner *write, reason string, fields ...string) {
	r.reports = append(r.reports, lossText(loser.ID, winner.ID, reason, fields))
}

func (r *register) apply(w *write) {
	switch {
	case w.Decision != nil:
		r.decide(w)
	case r.Policy == "manual":
		r.addSibling(w)
	case r.Policy == "fields":
		r.merge(w)
	case len(r.held) == 0:
		r.held = []*write{w}
	default:
		r.contest(r.held[0], w)
	}
}

func (r *register) contest(current, w *write) {
	switch {
	case current.kind == r.Terminal:
		r.lose(w, current, "terminal")
	case w.knew(current):
		r.held[0] = w
	case w.kind == r.Terminal && w.madeBefore(current):
		r.lose(current, w, "terminal")
		r.held[0] = w
	case r.rank(current) < r.rank(w), r.rank(current) == r.rank(w) && w.madeBefore(current):
		r.lose(w, current, r.Policy)
	default:
		r.lose(current, w, r.Policy)
		r.held[0] = w
	}
}

func (r *register) rank(w *write) int {
	name := w.kind
	if r.Policy == "region-priority" {
		name = w.Place.Origin.Region
	}
	if i := slices.Index(r.Order, name); i >= 0 {
		return i
	}
	return len(r.Order)
}

// giveWay takes from a late write the fields that later ones own, and reports whether it has any left.
func (r *register) giveWay(w *write) bool {
	later := slices.DeleteFunc(slices.Clone(r.held), func(h *write) bool { return !w.madeBefore(h) })
	if len(later) == 0 {
		return true
	}
	whole := w.kind == r.Delete || later[len(later)-1].kind == r.Delete
	if whole {
		later = later[len(later)-1:]
	}
	for _, h := range later {
		if fields := r.disputed(h, w); len(fields) > 0 {
			r.lose(w, h, r.Policy, fields...)
		}
		for name := range h.data {
			delete(w.data, name)
		}
	}
	return !whole && len(w.data) > 0
}

func (r *register) merge(w *write) {
	hasFields := r.giveWay(w)
	if !hasFields {
		return
	}
	var kept []*write
	for _, h := range r.held {
		if fields := r.disputed(h, w); len(fields) > 0 && !w.knew(h) {
			r.lose(h, w, r.Policy, fields...)
		}
		for name := range w.data {
			delete(h.data, name)
		}
		if len(h.data) > 0 && h.kind != r.Delete && w.kind != r.Delete {
			kept = append(kept, h)
		}
	}
	kept = append(kept, w)
	r.held = kept
}

func (r *register) disputed(h, w *write) []string {
	switch {
	case h.kind == r.Delete && w.kind == r.Delete:
		return nil
	case h.kind == r.Delete:
		return slices.Sorted(maps.Keys(w.data))
	case w.kind == r.Delete:
		return slices.Sorted(maps.Keys(h.data))
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(h.data)), func(name string) bool { return w.data[name] == "" || w.data[name] == h.data[name] })
}

func (r *register) addSibling(w *write) {
	w.followsUp = len(r.held) > 1 && !slices.ContainsFunc(r.held, func(h *write) bool { return !h.followsUp && !w.knew(h) })
	r.held = slices.DeleteFunc(r.held, func(h *write) bool { return w.knew(h) && (h.followsUp || !w.followsUp) })
	r.hold(w)
}

func (r *register) decide(w *write) {
	var unseen []*write
	for _, h := range r.held {
		h.followsUp = false
		if !slices.ContainsFunc(h.copies, func(d vclock.Dot) bool { return slices.Contains(w.Decision.Seen, d) }) {
			unseen = append(unseen, h)
		} else if h.ID != w.ID {
			r.lose(h, w, "resolution")
		}
	}
	r.held = unseen
	r.hold(w)
}

func (r *register) hold(w *write) {
	r.held = append(r.held, w)
	if len(r.held) > 1 {
		r.reports = append(r.reports, openText(r.siblings()))
	}
}

// siblings returns the ids in an open conflict.
func (r *register) siblings() (ids []string) {
	if r.Policy != "manual" || len(r.held) == 1 {
		return nil
	}
	for _, h := range r.held {
		ids = append(ids, h.ID)
	}
	return ids
}

func valueText(id string, data map[string]string, siblings []string) string {
	return fmt.Sprintf("event %s, the value %v and the siblings %v", id, data, siblings)
}

// value describes what a read of the key must give.
func (r *register) value() string {
	last := r.held[len(r.held)-1]
	if len(r.held) == 1 && last.kind == r.Delete {
		return "nothing"
	}
	data := maps.Clone(last.data)
	if r.Policy == "fields" {
		for _, h := range r.held {
			maps.Copy(data, h.data)
		}
	}
	return valueText(last.ID, data, r.siblings())
}
