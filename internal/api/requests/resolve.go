package requests

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"replicator/conflict"
	"replicator/internal/base/jsonout"
	"replicator/internal/base/problem"
	"replicator/internal/base/wire"
	"replicator/internal/event"
	"replicator/internal/feed/await"
	"replicator/internal/fold/derived"
	"replicator/internal/fold/keyed"
	"replicator/internal/journal"
	"replicator/internal/journal/batch"
	"replicator/internal/mesh/settle"
	"replicator/vclock"
)

// settleDecision is how long an answer waits for a decision to settle, when no link to a present member is down.
const settleDecision = 2 * time.Second

// The source and type of the event that holds a decision's new value.
const decisionSource, decisionType = "replicator", "conflict.decided"

// Resolve decides an open conflict. The decision is a write: it shows here at
// once, and may itself conflict with one made elsewhere.
func (h *Handler) Resolve(ctx context.Context, id string, resolution wire.Resolution, after await.After) (wire.Resolved, error) {
	c, err := h.findConflict(ctx, id, after)
	if err != nil {
		return wire.Resolved{}, err
	}
	write, decision, err := h.decide(c, resolution)
	if err != nil {
		return wire.Resolved{}, err
	}
	held, err := h.recordDecision(ctx, c, write, decision)
	if err != nil {
		return wire.Resolved{}, err
	}
	wait := min(settleDecision, after.Limit())
	if h.awaitsPeerThatIsDown() {
		wait = 0
	}
	settled, err := h.Waiter.Until(ctx, wait, true, func() bool { return settle.Reached(held, h.Journal.Heads(), h.Fold.Progress().Heads) })
	cursor := journal.Cursor{Order: journal.Live, Stream: journal.StreamTag(c.Stream), Clock: held}
	return wire.Resolved{Cursor: cursor.String(), Settled: settled}, err
}

func (h *Handler) awaitsPeerThatIsDown() bool {
	away := h.Waiter.Away().Regions()
	return slices.ContainsFunc(h.Links.Peers(), func(p wire.Peer) bool { return p.State == wire.PeerDown && !slices.Contains(away, p.Region) })
}

// recordDecision takes one decision at a time, so that two people in one region
// get a refusal and not a second conflict.
func (h *Handler) recordDecision(ctx context.Context, c *keyed.Conflict, write conflict.Write, d conflict.Decision) (vclock.Clock, error) {
	h.deciding.Lock()
	defer h.deciding.Unlock()
	state, err := h.KeyView.Key(c.Stream, c.Key)
	if err != nil {
		return nil, h.explainKeys(c.Stream, err)
	}
	register := state.Register
	current, _ := register.Current()
	inForce := append([]conflict.Write{current}, register.Siblings()...)
	if c.Winner != nil {
		inForce = append(inForce, *c.Winner)
	}
	// A decision that a write crossed is a sibling of that write. Made again once the
	// conflict lists both, it is no repeat: it has a write left to supersede.
	supersedes := c.Winner == nil && slices.ContainsFunc(register.Siblings(), func(w conflict.Write) bool {
		return w.ID != write.ID && slices.Contains(d.Seen, w.Place.Dot)
	})
	if !supersedes && slices.ContainsFunc(inForce, func(w conflict.Write) bool { return w.ID == write.ID }) {
		return h.Journal.Heads().Clock(), nil
	}
	overturns, err := h.holdsUnseenDecision(register.Siblings(), write, d)
	if err != nil {
		return nil, h.StopIfDamaged(err)
	}
	if overturns || c.Winner != nil || keyed.OpenID(c.Stream, c.Key, &register) != c.ID {
		return nil, problem.New(problem.Conflict, "conflict %s has been decided otherwise; read key %q, and publish a new write to change it", c.ID, c.Key)
	}
	result, err := h.Writer.Record(ctx, keyed.DecisionTopic(c.Stream), keyed.Signed(keyed.DecisionRecord(write.ID, write.Event, d), authorOf(ctx)))
	return result.Held, err
}

// holdsUnseenDecision finds another decision that the conflict does not list yet.
// A write that crossed it keeps the conflict open, under the same id.
func (h *Handler) holdsUnseenDecision(siblings []conflict.Write, write conflict.Write, d conflict.Decision) (bool, error) {
	for _, w := range siblings {
		if w.ID == write.ID || slices.Contains(d.Seen, w.Place.Dot) {
			continue
		}
		if b, err := h.Journal.Find(w.Place.Dot); err != nil && !errors.Is(err, journal.ErrTrimmed) {
			return false, err
		} else if b != nil && b.Kind == batch.Control {
			return true, nil
		}
	}
	return false, nil
}

// decide turns a resolution into a write, whose id is the same for equal decisions.
func (h *Handler) decide(c *keyed.Conflict, resolution wire.Resolution) (w conflict.Write, d conflict.Decision, err error) {
	if resolution.SeenSources != nil && len(resolution.SeenSources) != len(resolution.Seen) {
		return w, d, problem.New(problem.Invalid, "`seen_sources` must have one source for each id in `seen`")
	}
	if resolution.Source != "" && resolution.Choose == "" {
		return w, d, problem.New(problem.Invalid, "`source` goes with `choose`; leave it out")
	}
	for _, sibling := range c.Writes {
		if e := event.View(sibling.Event); !wasReviewed(e, resolution) {
			return w, d, problem.New(problem.Conflict, "event %q has joined conflict %s since it was reviewed; look at it again", e.ID(), c.ID)
		}
		d.Seen = append(d.Seen, sibling.Place.Dot)
	}
	if (resolution.Choose == "") == (resolution.Data == nil) {
		return w, d, problem.New(problem.Invalid, "give either `choose`, with the id of one of the events, or `data`")
	}
	if resolution.Data != nil {
		w, err = h.newValue(c, resolution.Data)
		return w, d, err
	}
	var ids []string
	for _, sibling := range c.Writes {
		e := event.View(sibling.Event)
		ids = append(ids, string(e.ID()))
		if asUUID, err := uuid.Parse(resolution.Choose); string(e.ID()) != resolution.Choose && (err != nil || asUUID != e.Identity()) {
			continue
		}
		if resolution.Source != "" && resolution.Source != string(e.Source()) {
			continue
		}
		if w.Event != nil && !bytes.Equal(w.Event, sibling.Event) {
			return w, d, problem.New(problem.Invalid, "several of the events have the id %q; name one by its `source`, or give the value as `data`", resolution.Choose)
		}
		w, d.Chosen = conflict.Write{ID: derived.ID("choice", c.ID.String(), e.Identity().String()), Event: sibling.Event}, sibling.ID
	}
	if w.Event == nil && slices.Contains(ids, resolution.Choose) {
		err = problem.New(problem.Invalid, "conflict %s has no event %.200q from the source %.200q; copy the event's `source`", c.ID, resolution.Choose, resolution.Source)
	} else if w.Event == nil {
		err = problem.New(problem.Invalid, "conflict %s has no event %.200q; choose one of %s", c.ID, resolution.Choose, strings.Join(ids, ", "))
	}
	return w, d, err
}

func wasReviewed(e event.Event, r wire.Resolution) bool {
	for i, id := range r.Seen {
		if id == string(e.ID()) && (r.SeenSources == nil || r.SeenSources[i] == string(e.Source())) {
			return true
		}
	}
	return r.Seen == nil
}

func (h *Handler) newValue(c *keyed.Conflict, data []byte) (conflict.Write, error) {
	var compact bytes.Buffer
	if err := json.Compact(&compact, data); err != nil {
		return conflict.Write{}, problem.New(problem.Invalid, "`data` is not JSON: %w", err)
	}
	id := derived.ID("value", c.ID.String(), compact.String())
	e, err := event.Parse(jsonout.Object{}.Text("specversion", "1.0").Text("id", id.String()).Text("source", decisionSource).
		Text("type", decisionType).Text("subject", c.Key).Raw("data", compact.Bytes()).Close())
	if err != nil {
		return conflict.Write{}, problem.New(problem.Invalid, "`data` cannot be stored: %w", err)
	}
	return conflict.Write{ID: id, Event: e.Raw}, h.Fold.Progress().CheckEvents(c.Stream, []event.Event{e})
}
