package client

import (
	"bytes"
	"encoding/json"
	"time"
)

// The states of a WindowResult.
const (
	// WindowOpen means that the watermark has not reached the window's end.
	WindowOpen = "open"
	// WindowClosed can still be revised by a late event, and WindowSealed cannot.
	WindowClosed = "closed"
	WindowSealed = "sealed"
	// WindowWithdrawn is only in a window's stream: a changed rule has no such window.
	WindowWithdrawn = "withdrawn"
)

// WindowResult is the aggregates of one key, from Start up to but not including End.
type WindowResult struct {
	Key    []string  `json:"key"`
	Start  time.Time `json:"start"`
	End    time.Time `json:"end"`
	Values Values    `json:"values"`
	State  string    `json:"state"`
	// Settled is false while Values include unsettled events.
	Settled  bool   `json:"settled"`
	Revision uint64 `json:"revision"`
	// Frozen is set for a result of an earlier version of the rule, which could not be computed again.
	Frozen bool `json:"frozen,omitempty"`
	// Missing names the regions that are away, and may still have events for the window.
	Missing []string `json:"missing,omitempty"`
}

// Values is a JSON object with a string or null for each aggregate, in the order of the rule.
// Numbers are exact decimal text.
type Values []byte

// MarshalJSON implements json.Marshaler.
func (v Values) MarshalJSON() ([]byte, error) { return json.RawMessage(v).MarshalJSON() }

// UnmarshalJSON implements json.Unmarshaler.
func (v *Values) UnmarshalJSON(data []byte) error {
	*v = bytes.Clone(data)
	return nil
}

// Get returns one aggregate, and whether it has a value.
func (v Values) Get(name string) (string, bool) {
	var all map[string]*string
	if json.Unmarshal(v, &all) != nil || all[name] == nil {
		return "", false
	}
	return *all[name], true
}

// Watermark is where a window or join rule stands in event time.
type Watermark struct {
	// Rule is its place in the rules, such as "windows.usage".
	Rule string `json:"rule"`
	// Watermark is nil until every member has contributed or is idle.
	Watermark *time.Time `json:"watermark"`
	// HeldBy names the members that keep it from being later.
	HeldBy  []string          `json:"held_by"`
	Members []MemberWatermark `json:"members"`
	// LeftOut and Unread are those of Windows. They are set in a Status, for a window rule.
	LeftOut *LeftOut `json:"left_out,omitempty"`
	Unread  []string `json:"unread,omitempty"`
}

// MemberWatermark is where one member stands for one rule.
type MemberWatermark struct {
	Region    string     `json:"region"`
	Watermark *time.Time `json:"watermark"`
	Idle      bool       `json:"idle"`
	// Away is set from a member's suspension until all that it wrote meanwhile has settled.
	Away bool `json:"away,omitempty"`
}

// Windows is one page of a rule's results, by key and then start.
type Windows struct {
	Watermark
	// WaitingFor names the members that keep events from settling.
	WaitingFor []string `json:"waiting_for"`
	// KeyPaths and Aggregates name the parts of each result's Key and Values.
	KeyPaths   []string `json:"key_paths"`
	Aggregates []string `json:"aggregates"`
	// NotComputedBefore is set if events may have been trimmed before the rule was
	// applied. Windows that start before it are absent or frozen.
	NotComputedBefore *time.Time `json:"not_computed_before,omitempty"`
	// LeftOut counts the settled events that the rule selected and could not use.
	LeftOut LeftOut `json:"left_out"`
	// Unread lists the paths that the rule's aggregates missed, while an event had that field in another spelling.
	Unread  []string       `json:"unread"`
	Results []WindowResult `json:"results"`
	// Next asks for the following page. It is empty on the last.
	Next string `json:"next"`
}

// LeftOut counts the events that a rule has reported in sys.rejected and in sys.late.
type LeftOut struct {
	Rejected uint64 `json:"rejected"`
	Late     uint64 `json:"late"`
}

// Explanation lists the settled events behind one result, and adds them up again.
type Explanation struct {
	Result WindowResult `json:"result"`
	// Counted is how many events the result holds, and Found how many the journal still has.
	Counted uint64 `json:"counted"`
	Found   uint64 `json:"found"`
	Trimmed bool   `json:"trimmed"`
	// Sum is the aggregates of the events found. Matches says that they are the result's.
	Sum     Values `json:"sum"`
	Matches bool   `json:"matches"`
	// Origins counts the events found, by region.
	Origins map[string]uint64 `json:"origins"`
	// Events is one page of them, in settled order.
	Events []json.RawMessage `json:"events"`
	Next   string            `json:"next"`
}
