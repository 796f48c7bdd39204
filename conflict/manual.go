package conflict

import (
	"errors"
	"slices"

	"github.com/google/uuid"

	"replicator/vclock"
)

// MaxSiblings is the size past which an open conflict does not grow. Ordinary
// writes make at most two siblings for each origin.
const MaxSiblings = 64

// rememberedDecisions is how many decisions a key still knows by ID after they
// have left it, so that an equal one from another writer does not bring them back.
const rememberedDecisions = 8

// Decision is a person's answer to an open conflict.
type Decision struct {
	// Seen names the siblings that the person saw, by their own dots or by aliases.
	Seen []vclock.Dot
	// Chosen is the ID of the sibling that wins, or of its event. It is zero for new data.
	Chosen uuid.UUID
}

func (d Decision) saw(e *entry) bool {
	return e.anyDot(func(at vclock.Dot) bool { return slices.Contains(d.Seen, at) })
}

// chose also looks at the event, since a sibling that is itself a choice has an
// ID other than that of the event which the person was shown.
func (d Decision) chose(f *Format, e *entry) bool {
	return d.Chosen != uuid.Nil && (e.ID == d.Chosen || f.hasID(&e.Write, d.Chosen))
}

// addSibling applies the Manual policy.
func (r *Register) addSibling(e entry, known past) Outcome {
	e.followUp = r.shape == open && !slices.ContainsFunc(r.held, func(h entry) bool {
		return !h.followUp && !known.covers(&h)
	})
	var kept []entry
	for i := range r.held {
		if h := &r.held[i]; !known.covers(h) || e.followUp && !h.followUp {
			kept = append(kept, *h)
		}
	}
	return r.holdSiblings(append(kept, e), e.Place)
}

// Resolve applies a person's decision, which is itself the write w. For a
// choice, w.Event is a copy of the chosen event. Equal decisions on one conflict
// must have one w.ID, and the later becomes an alias of the first.
//
// Under every policy, a decision supersedes the writes in d.Seen and no others,
// whatever else its writer knew and whatever is terminal. Any other write in force,
// a rival decision too, becomes its sibling in an open conflict.
func (r *Register) Resolve(rule *Rule, w Write, d Decision) Outcome {
	rule, refusal := r.check(rule, &w, &d, byPlace)
	if refusal != nil {
		return Outcome{Refused: refusal}
	}
	if w.ID == uuid.Nil {
		return Outcome{Refused: errors.New("the decision's write has no ID; give it one")}
	}
	winner := w
	first := indexOf(r.held, w.ID)
	if first >= 0 {
		winner = r.held[first].Write
	}
	var kept []entry
	var losses []Loss
	for i, h := range r.held {
		switch {
		case i == first || !d.saw(&h):
			h.followUp = false // it cannot have known of this decision
			kept = append(kept, h)
		case !d.chose(r.format, &h):
			losses = append(losses, Loss{Winner: winner, Loser: h.Write, Reason: ReasonResolution})
		}
	}
	repeated := first >= 0 || slices.Contains(r.decided, w.ID)
	if repeated && len(kept) == len(r.held) {
		r.Alias(w.ID, w.Place.Dot)
		return Outcome{}
	}
	if first < 0 {
		kept = append(kept, entry{Write: w, deletes: rule.deletes(r.format, &w)})
	}
	out := r.holdSiblings(kept, w.Place)
	if out.Refused != nil {
		return out
	}
	r.Alias(w.ID, w.Place.Dot)
	if !repeated {
		r.decided = append(slices.Clone(r.decided[max(0, len(r.decided)+1-rememberedDecisions):]), w.ID)
	}
	out.Losses = losses
	return out
}

// holdSiblings puts writes in force: one as the value, or more as an open conflict.
func (r *Register) holdSiblings(held []entry, at vclock.Place) Outcome {
	switch {
	case len(held) == 1:
		return Outcome{Closed: r.hold(single, held)}
	case r.shape != open:
		r.shape = open
		r.openedAt = at
	case len(held) > max(MaxSiblings, len(r.held)):
		return Outcome{Refused: &LimitError{SiblingCount, MaxSiblings + 1, MaxSiblings}}
	}
	r.held, r.shares = held, nil
	return Outcome{Open: true}
}
