package rules

import (
	"errors"
	"maps"
	"slices"
	"time"

	"replicator/internal/base/yamlfile"
	"replicator/internal/rules/expr"
	"replicator/windowing"
)

// Join is a rule that pairs events of one key where 0 <= right.time - left.time <= Within.
type Join struct {
	Left, Right expr.Selector
	Within      time.Duration
	Timing      windowing.Timing
	// Fingerprint is the canonical form without out_of_order, idle_after and wait_for.
	Fingerprint string
}

// secondSetting names a setting that needs semantics 2, or returns "".
func (j *Join) secondSetting() string {
	switch {
	case j.Timing.SkipAbsent:
		return "wait_for"
	case j.Left.NeedsSecond() != "":
		return "left." + j.Left.NeedsSecond()
	case j.Right.NeedsSecond() != "":
		return "right." + j.Right.NeedsSecond()
	}
	return ""
}

func parseJoin(n *yamlfile.Node, budget *expr.Budget) (*Join, error) {
	j := &Join{}
	fields := timingFields(&j.Timing)
	fields["left"], fields["right"] = intoSide(&j.Left, budget), intoSide(&j.Right, budget)
	fields["within"] = yamlfile.Into(&j.Within, span(0))
	if err := n.Decode(fields, "left", "right", "within"); err != nil {
		return nil, err
	}
	if left, right := len(j.Left.Key), len(j.Right.Key); left != right {
		return nil, n.At("right", "key").Errorf("the left key has %d parts and the right has %d, so nothing would match; give them as many", left, right)
	}
	j.Fingerprint = j.document().fingerprint()
	return j, nil
}

func intoSide(s *expr.Selector, budget *expr.Budget) func(*yamlfile.Node) error {
	return func(n *yamlfile.Node) error {
		err := n.Decode(inputFields(s, budget), "stream")
		if err == nil && len(s.Key) == 0 {
			return n.At("key").Errorf("with no key, every event would match every other; write one like [data.bid]")
		}
		return err
	}
}

// checkJoins refuses a join with the name of a window, since sys.late and sys.rejected give
// only a rule's name. It also refuses one that would forget events before their partners come.
func (r *Rules) checkJoins(joins *yamlfile.Node) error {
	for _, name := range slices.Sorted(maps.Keys(r.Joins)) {
		if r.Windows[name] != nil {
			return joins.At(name).Errorf("a window is named %q too; rename one", name)
		}
		if j := r.Joins[name]; j.Timing.Lateness == windowing.Unlimited && j.Within > r.Retention {
			return joins.At(name, "within").Errorf("retention is %v, and without `lateness` an event is kept no longer, so pairs would be missed; raise it to %v or more, or set `lateness`",
				duration(r.Retention), duration(j.Within))
		}
	}
	return nil
}

type joinDocument struct {
	Left   inputDocument `json:"left"`
	Right  inputDocument `json:"right"`
	Within duration      `json:"within"`
	timingDocument
}

func (j *Join) document() joinDocument {
	return joinDocument{documentOfInput(&j.Left), documentOfInput(&j.Right), duration(j.Within), documentOfTiming(j.Timing)}
}

func (doc joinDocument) fingerprint() string {
	doc.timingDocument = timingDocument{Lateness: doc.Lateness}
	return string(encode(doc))
}

func (doc joinDocument) load() (*Join, error) {
	left, errLeft := doc.Left.load()
	right, errRight := doc.Right.load()
	return &Join{left, right, time.Duration(doc.Within), doc.timingDocument.load(), doc.fingerprint()}, errors.Join(errLeft, errRight)
}
