package conflict

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"
)

// order says whether a write must come after all that the register holds, or only after those of its own origin.
type order bool

const (
	byPlace  order = true
	anyOrder order = false
)

// check fills in the rule's default policy, or says why w cannot be applied. d is nil unless w is a decision.
func (r *Register) check(rule *Rule, w *Write, d *Decision, in order) (_ *Rule, refusal error) {
	rule, refusal = rule.checked()
	if refusal == nil {
		refusal = r.checkOrder(w, in)
	}
	if refusal == nil && d != nil {
		refusal = r.checkChoice(w, d)
	}
	if refusal == nil && r.format.isDefault() {
		refusal = r.checkContent(rule, w)
	}
	return rule, refusal
}

func (r *Register) checkOrder(w *Write, in order) (refusal error) {
	for i := range r.held {
		switch at := r.held[i].Place; {
		case at.Origin == w.Place.Origin && at.Seq >= w.Place.Seq:
			return fmt.Errorf("write %d of %v is not after its write %d, which the key holds; apply each write once, in the order of their places",
				w.Place.Seq, at.Origin, at.Seq)
		case in == byPlace && r.format.isDefault() && at.Compare(w.Place) > 0:
			return fmt.Errorf("the write of %v at %v comes before that of %v at %v, which the key holds; apply each write once, in the order of their places",
				w.Place.Origin, w.Place.Stamp, at.Origin, at.Stamp)
		}
	}
	return nil
}

func (r *Register) checkChoice(w *Write, d *Decision) (refusal error) {
	if len(w.Event) > 0 {
		return nil
	}
	for i := range r.held {
		if h := &r.held[i]; len(h.Event) > 0 && d.chose(r.format, h) {
			return errors.New("the decision's write has no event; copy that of the chosen sibling into it")
		}
	}
	return nil
}

func (r *Register) checkContent(rule *Rule, w *Write) (refusal error) {
	switch {
	case w.ID == uuid.Nil:
		return errors.New("the write has no ID; give it one, such as uuid.New()")
	case !json.Valid(w.Event):
		return errors.New(`the event is not valid JSON; write it as {"data":...}, or give New a Format with Data`)
	case rule.Policy == Fields && !gjson.GetBytes(w.Event, "data").Exists() && !rule.deletes(r.format, w):
		return errors.New(`the event has no "data", so it would replace every field with null; write it as {"data":{...}}`)
	}
	return nil
}
