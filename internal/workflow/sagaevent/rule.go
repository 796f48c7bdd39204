package sagaevent

import (
	"encoding/json"
	"errors"
	"time"

	"replicator/internal/base/jsonout"
	"replicator/saga"
)

// EncodeRule returns a rule as JSON, in the form that a track's first decision holds.
func EncodeRule(r *saga.Rule) []byte {
	steps := jsonout.Array(r.Steps, func(dst []byte, s saga.Step) []byte {
		step := jsonout.Object{}.Text("name", s.Name).Text("stream", s.Stream).Text("command", s.Command).Text("compensation", s.Compensation).
			Text("region", s.Region).Text("timeout", s.Timeout.String()).Uint("retries", uint64(s.Retries))
		if s.Claim != "" {
			step = step.Text("claim", s.Claim)
		}
		return append(dst, step.Close()...)
	})
	rule := jsonout.Object{}.Text("stream", r.Stream).Text("type", r.Type).Texts("abort_on", r.AbortOn).Raw("steps", steps)
	if r.ParallelUndo {
		rule = rule.Text("undo", "parallel")
	}
	if r.CompensateLateAbort {
		rule = rule.Text("late_abort", "compensate")
	}
	return rule.Close()
}

// DecodeRule reads what EncodeRule wrote.
func DecodeRule(text string) (*saga.Rule, error) {
	var doc struct {
		Stream, Type string
		AbortOn      []string `json:"abort_on"`
		Undo         string
		LateAbort    string `json:"late_abort"`
		Steps        []struct {
			saga.Step
			Timeout string
		}
	}
	err := json.Unmarshal([]byte(text), &doc)
	r := &saga.Rule{Stream: doc.Stream, Type: doc.Type, AbortOn: doc.AbortOn, ParallelUndo: doc.Undo == "parallel", CompensateLateAbort: doc.LateAbort == "compensate"}
	for _, s := range doc.Steps {
		var bad error
		s.Step.Timeout, bad = time.ParseDuration(s.Timeout)
		r.Steps = append(r.Steps, s.Step)
		err = errors.Join(err, bad)
	}
	return r, err
}
