package client

import (
	"context"
	"encoding/json"
	"time"
)

// Trace is what one region knows of an event: where it came from, who holds it, and what it caused.
type Trace struct {
	Stream string `json:"stream"`
	ID     string `json:"id"`
	Source string `json:"source"`
	// Region is the one that answers.
	Region string `json:"region"`
	// Event is the copy that counts, as a feed gives it.
	Event json.RawMessage `json:"event"`
	// Derived is set for an event that every region computes for itself. It has no copies.
	Derived bool `json:"derived"`
	// Copies holds the event and its twins, in settled order.
	Copies []TraceCopy `json:"copies"`
	// Regions says which members are known to hold the copy that counts.
	Regions []TraceRegion `json:"regions"`
	Settled bool          `json:"settled"`
	// SettledLate is the log time at which it settled, if that was after events with later stamps, as when its region was away.
	SettledLate *time.Time `json:"settled_late,omitempty"`
	// WaitingFor names the members that keep it from settling.
	WaitingFor []string `json:"waiting_for"`

	Windows   []TraceWindow   `json:"windows"`
	Joins     []TraceJoin     `json:"joins"`
	Conflicts []TraceConflict `json:"conflicts"`
	Sagas     []TraceSaga     `json:"sagas"`
	// Causes are the events that it answers or was made from, and Effects those that answer it or were made from it.
	Causes  []TraceLink `json:"causes"`
	Effects []TraceLink `json:"effects"`
	// Notes say, in sentences, where a search reached its limit, and what else the trace cannot tell.
	Notes []string `json:"notes"`
}

// TraceCopy is one region's acceptance of an event.
type TraceCopy struct {
	Origin string    `json:"origin"`
	Seq    uint64    `json:"seq"`
	Stamp  time.Time `json:"stamp"`
	// Counts is set for the copy that rules take. Until it has settled, an earlier one may still arrive.
	Counts bool `json:"counts"`
	// Differs is set for a twin whose type, subject, time or data are not those of the copy that counts.
	Differs bool `json:"differs"`
	Settled bool `json:"settled"`
	// Trimmed is set for a copy that has passed retention, and so could not be compared.
	Trimmed bool `json:"trimmed,omitempty"`
	// Event is set if it differs.
	Event json.RawMessage `json:"event,omitempty"`
}

// TraceRegion says whether a member is known to hold an event. A member behind a partition may hold it without this region knowing.
type TraceRegion struct {
	Region string `json:"region"`
	Holds  bool   `json:"holds"`
	// Away is set for a member that settling goes on without.
	Away bool `json:"away,omitempty"`
}

// TraceWindow is what became of an event in one window. A sliding rule gives several.
type TraceWindow struct {
	Name string `json:"name"`
	// Outcome is counted, pending, filtered, late, rejected or unknown.
	Outcome string `json:"outcome"`
	Reason  string `json:"reason,omitempty"`
	// Key, Start and End name the window that it belongs to, or would have.
	Key   []string   `json:"key,omitempty"`
	Start *time.Time `json:"start,omitempty"`
	End   *time.Time `json:"end,omitempty"`
	// Result is the window's settled result as it stands now. It is set only if the event was counted.
	Result *WindowResult `json:"result,omitempty"`
}

// TraceJoin is what became of an event on one side of a join.
type TraceJoin struct {
	Name string `json:"name"`
	// Side is left or right.
	Side string `json:"side"`
	// Outcome is matched, unmatched, waiting, pending, filtered, late, rejected or unknown.
	Outcome string `json:"outcome"`
	Reason  string `json:"reason,omitempty"`
	// Partners are the events that it was matched with.
	Partners []TraceLink `json:"partners,omitempty"`
}

// TraceConflict is a settled conflict that a write took part in.
type TraceConflict struct {
	ID  string `json:"id"`
	Key string `json:"key"`
	// Outcome is won, lost, open or unknown.
	Outcome string `json:"outcome"`
	Reason  string `json:"reason,omitempty"`
	// CrossedBy is set if a person chose the event, and a write crossed that decision: see Conflict.CrossedBy.
	CrossedBy string `json:"crossed_by,omitempty"`
	// Others are the other writes.
	Others []TraceLink `json:"others"`
	// Compensation is what was emitted because it lost.
	Compensation *TraceLink `json:"compensation,omitempty"`
}

// TraceSaga is an instance whose timeline has the event.
type TraceSaga struct {
	Saga string `json:"saga"`
	ID   string `json:"id"`
	// Role is started, aborted, answered, commanded, decided or ignored.
	Role   string `json:"role"`
	Step   string `json:"step,omitempty"`
	Reason string `json:"reason,omitempty"`
	// State is the instance's current state.
	State string `json:"state"`
}

// TraceLink names another event, which can be traced in turn.
type TraceLink struct {
	// Stream is empty if only the id is known.
	Stream string `json:"stream"`
	ID     string `json:"id"`
	Source string `json:"source,omitempty"`
	Type   string `json:"type,omitempty"`
	// Stamp is set for a derived event. Passed to a trace, it finds one of any age.
	Stamp *time.Time `json:"stamp,omitempty"`
}

// TraceQuery names an event of a stream.
type TraceQuery struct {
	ID string
	// Source is part of the event's identity unless ID is a UUID. Without it the
	// region searches, and answers with status 409 if several sources have the id.
	Source string
	// Stamp is needed only for a derived event that is not among its stream's newest.
	Stamp time.Time
	// After, the cursor of a Receipt, makes the region first settle that publish.
	After string
	// Timeout bounds the wait for After; 0 means 10 s.
	Timeout time.Duration
}

// Trace returns an event's copies, the regions that hold it, and what the rules made of it.
// The error is an *Error with status 404 for an unknown event, and 410 for one known to be trimmed.
func (c *Client) Trace(ctx context.Context, stream string, q TraceQuery) (Trace, error) {
	call := lookUp(streamPath(stream)+"/trace", q.After)
	call.setTimeout(q.Timeout)
	call.wait += scanWait
	call.query.Set("id", q.ID)
	setQuery(call.query, "source", q.Source)
	if q.After != "" {
		call.query.Set("settled", "true")
	}
	if !q.Stamp.IsZero() {
		call.setTime("stamp", q.Stamp)
	}
	return do(ctx, c, call, func(t Trace) bool { return t.Event != nil })
}
