package requests

import (
	"errors"
	"maps"
	"slices"

	"replicator/conflict"
	"replicator/internal/base/wire"
	"replicator/internal/event"
	"replicator/internal/feed"
	"replicator/internal/fold/keyed"
	"replicator/internal/fold/provisional/keyview"
)

// isDecision tells a person's decision from a published write. A choice has an id other than its event's.
func isDecision(w conflict.Write) bool {
	e := event.View(w.Event)
	return w.ID != e.Identity() || string(e.Source()) == decisionSource && string(e.Type()) == decisionType
}

// describeStanding adds what only the key's register knows, unsettled writes included.
// It returns the key, or nil if that is deleted or its stream has no keys just now.
func (h *Handler) describeStanding(c *keyed.Conflict, out *wire.Conflict) (*wire.Key, error) {
	state, err := h.KeyView.Key(c.Stream, c.Key)
	if err != nil {
		return nil, unlessKeyless(err)
	}
	h.addStanding(c, &state.Register, out)
	key, exists := describeKey(c.Key, state)
	if !exists {
		return nil, nil
	}
	return &key, nil
}

// describeStandings does the same for a page of conflicts, and reads the keys of each stream together.
func (h *Handler) describeStandings(all []*keyed.Conflict, out []wire.Conflict) error {
	indexes, keys := map[string][]int{}, map[string][]string{}
	for i, c := range all {
		indexes[c.Stream], keys[c.Stream] = append(indexes[c.Stream], i), append(keys[c.Stream], c.Key)
	}
	for _, stream := range slices.Sorted(maps.Keys(keys)) {
		for done := 0; done < len(keys[stream]); {
			left := keys[stream][done:]
			states, err := h.KeyView.Keys(stream, left[:min(len(left), keysAtOnce)], feed.MaxPageBytes)
			if unlessKeyless(err) != nil {
				return err
			} else if err != nil {
				break
			}
			for _, state := range states {
				i := indexes[stream][done]
				h.addStanding(all[i], &state.Register, &out[i])
				done++
			}
		}
	}
	return nil
}

func unlessKeyless(err error) error {
	if errors.Is(err, keyview.ErrNotKeyed) || errors.Is(err, keyview.ErrComputing) {
		return nil
	}
	return err
}

func (h *Handler) addStanding(c *keyed.Conflict, register *conflict.Register, out *wire.Conflict) {
	if c.Winner == nil {
		for i, w := range c.Writes {
			if register.IsLater(w.ID) {
				out.Later = append(out.Later, i)
			}
		}
		out.Pending = keyed.OpenID(c.Stream, c.Key, register) != c.ID || slices.ContainsFunc(register.Siblings(), func(w conflict.Write) bool {
			return isDecision(w) && !hasWrite(c, w)
		})
	}
	if out.Pending {
		out.WaitingFor = h.Waiter.WaitingFor()
	}
}

func hasWrite(c *keyed.Conflict, w conflict.Write) bool {
	return slices.ContainsFunc(c.Writes, func(own conflict.Write) bool { return own.Place == w.Place })
}
