package conflict

import "slices"

// The limits of one key under the Fields policy. A write that would take a key
// past one, or further past it, is refused.
const (
	// MaxFields is the most top-level fields.
	MaxFields = 1024
	// MaxMergedSize is the most bytes in all the events that still own a field.
	MaxMergedSize = 4 << 20
)

// layer is a write together with the fields that it still owns.
type layer struct {
	entry
	share
}

// share is what a write owns. Snapshots have its list in common, so the list is never changed in place.
type share struct {
	// whole is set for a deletion or data that is no object, which stands for all fields.
	whole bool
	owned []field
}

func (r *Register) layerOf(e entry) layer {
	e.followUp = false
	l := layer{e, share{whole: true}}
	if data := r.format.dataOf(&e.Write); !e.deletes && data[0] == '{' {
		l.whole, l.owned = false, fieldsOf(data)
	}
	l.owned = slices.DeleteFunc(l.owned, func(f field) bool {
		_, yielded := slices.BinarySearch(e.yielded, f.name)
		return yielded
	})
	return l
}

// layers works out which held write owns which field. The later write takes each
// field that it has not yielded, so ownership follows from the order and need not be stored.
func (r *Register) layers() []layer {
	held := r.held
	layers := make([]layer, len(held), len(held)+1)
	if r.shares != nil {
		for i := range held {
			layers[i] = layer{held[i], r.shares[i]}
		}
		return layers
	}
	taken := map[string]bool{}
	for i := len(held) - 1; i >= 0; i-- {
		l := r.layerOf(held[i])
		l.owned = slices.DeleteFunc(l.owned, func(f field) bool { return taken[f.name] })
		if i > 0 {
			for _, f := range l.owned {
				taken[f.name] = true
			}
		}
		layers[i] = l
	}
	return layers
}

// remember keeps what the held writes own, so that the next write need not read their events.
func (r *Register) remember(layers []layer) {
	if r.shares != nil || len(layers) == 0 {
		return
	}
	r.shares = make([]share, len(layers))
	for i := range layers {
		r.shares[i] = layers[i].share
	}
}

// merge applies the Fields policy.
func (r *Register) merge(e entry, known past) Outcome {
	var layers []layer
	var losses []Loss
	if r.shape == open {
		// Nobody decided between the siblings, so whatever they give up is a loss.
		known = past{}
		for _, h := range r.held {
			top := r.layerOf(h)
			losses = r.appendLosses(losses, layers, &top, known)
			layers = stack(layers, &top)
		}
	} else {
		layers = r.layers()
		r.remember(layers)
	}
	fieldsBefore, sizeBefore := measure(layers)
	top := r.layerOf(e)
	// The limits come first: a refused write takes no field away, so each would compare the same large values again.
	fields, size := measureUnder(layers, &top)
	switch {
	case fields > max(MaxFields, fieldsBefore):
		return Outcome{Refused: &LimitError{FieldCount, fields, MaxFields}}
	case size > max(MaxMergedSize, sizeBefore):
		return Outcome{Refused: &LimitError{MergedSize, size, MaxMergedSize}}
	}
	losses = r.appendLosses(losses, layers, &top, known)
	layers = stack(layers, &top)
	held := make([]entry, len(layers))
	for i := range layers {
		held[i] = layers[i].entry
	}
	s := merged
	if top.whole {
		s = single
	}
	closed := r.hold(s, held)
	r.remember(layers)
	return Outcome{Losses: losses, Closed: closed}
}

// appendLosses appends what the concurrent layers lose to top.
func (r *Register) appendLosses(losses []Loss, layers []layer, top *layer, known past) []Loss {
	for i := range layers {
		l := &layers[i]
		if known.covers(&l.entry) {
			continue
		}
		if names, differ := l.dispute(r.format, top); differ {
			losses = append(losses, Loss{Winner: top.Write, Loser: l.Write, Reason: string(Fields), Fields: names})
		}
	}
	return losses
}

// stack puts top on the layers and drops those left without a field. The top
// stays even if it has none, because it is the key's current write.
func stack(layers []layer, top *layer) []layer {
	kept := layers[:0]
	for _, l := range layers {
		l.owned = l.leftBy(top)
		if len(l.owned) > 0 {
			kept = append(kept, l)
		}
	}
	return append(kept, *top)
}

// leftBy returns the fields that l still owns under top.
func (l *layer) leftBy(top *layer) []field {
	taken := func(f field) bool { return find(top.owned, f.name) != nil }
	switch {
	case top.whole:
		return nil
	case slices.ContainsFunc(l.owned, taken):
		return slices.DeleteFunc(slices.Clone(l.owned), taken)
	}
	return l.owned
}

// dispute reports whether the concurrent write top overrules l, and in which fields.
func (l *layer) dispute(format *Format, top *layer) (names []string, differ bool) {
	switch {
	case l.deletes && top.deletes:
		return nil, false
	case l.whole && top.whole:
		return nil, l.deletes || top.deletes || !format.sameData(&l.Write, &top.Write)
	case l.whole:
		return namesOf(top.owned), true
	case top.whole:
		return namesOf(l.owned), true
	}
	for _, f := range l.owned {
		if g := find(top.owned, f.name); g != nil && !sameJSON(f.value, g.value) {
			names = append(names, f.name)
		}
	}
	return names, names != nil
}

func measure(layers []layer) (fields, size int) {
	for i := range layers {
		fields += len(layers[i].owned)
		size += len(layers[i].Event)
	}
	return fields, size
}

// measureUnder returns what measure would give after stack.
func measureUnder(layers []layer, top *layer) (fields, size int) {
	fields, size = len(top.owned), len(top.Event)
	for i := 0; i < len(layers) && !top.whole; i++ {
		left := 0
		for _, f := range layers[i].owned {
			if find(top.owned, f.name) == nil {
				left++
			}
		}
		if left > 0 {
			fields, size = fields+left, size+len(layers[i].Event)
		}
	}
	return fields, size
}

func (r *Register) mergedValue() []byte {
	var fields []field
	for _, l := range r.layers() {
		fields = append(fields, l.owned...)
	}
	slices.SortFunc(fields, byName)
	out := []byte{'{'}
	for i, f := range fields {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(append(append(out, f.quoted...), ':'), f.value...)
	}
	return append(out, '}')
}
