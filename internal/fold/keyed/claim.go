package keyed

import (
	"bytes"
	"slices"

	"github.com/tidwall/gjson"

	"replicator/conflict"
	"replicator/internal/base/jsonout"
	"replicator/internal/event"
)

// A claim is the terminal write with which a saga takes its key. It takes the key as it stands at the
// claim's place in settled order, whether or not its region had seen that. So only a terminal value
// beats it, it displaces nothing, and the key keeps its value.

const (
	// SagaSource begins the source of every event that a saga writes.
	SagaSource = "replicator/sagas/"
	// ClaimAttribute marks a claim among those.
	ClaimAttribute = "sagaclaim"
)

func isClaim(e *event.Event) bool {
	return bytes.HasPrefix(e.Source(), []byte(SagaSource)) && e.Attribute(ClaimAttribute) != nil
}

// applyClaim leaves a key as it is if it has no one value to take: it is absent, deleted, or under review.
func (c *Change) applyClaim(r *conflict.Register, rule *conflict.Rule) conflict.Outcome {
	current, exists := r.Current()
	if !exists || r.Siblings() != nil {
		return conflict.Outcome{}
	}
	w, known, held := c.Write, c.Clock, event.View(current.Event)
	for earlier := range r.Writes() {
		if !known.Has(earlier.Place.Dot) {
			known = known.With(earlier.Place.Dot)
		}
	}
	switch binary := held.Attribute("data_base64"); {
	case slices.Contains(rule.Terminal, string(held.Type())): // it will lose, and is reported as it was written
	case len(binary) > 0 && binary[0] == '"':
		w.Event = withData(w.Event, "data_base64", binary)
	default:
		w.Event = withData(w.Event, "data", r.Value())
	}
	return r.ApplyLate(rule, w, w.Place.Stamp, nil, known)
}

// withData returns an event with one field in place of its data.
func withData(raw []byte, field string, value []byte) []byte {
	var out jsonout.Object
	gjson.ParseBytes(raw).ForEach(func(name, old gjson.Result) bool {
		if name.Str != "data" && name.Str != "data_base64" {
			out = out.Raw(name.Str, []byte(old.Raw))
		}
		return true
	})
	return out.Raw(field, value).Close()
}
