package rules

import (
	"hash/fnv"

	"replicator/internal/base/yamlfile"
	"replicator/internal/rules/expr"
)

const maxThresholds = 16

// Threshold is a condition on a window's values, which is announced when it first holds.
type Threshold struct {
	Name      string
	Condition *expr.Expression
	// ID stays the same while the name and the condition do. Windows store it.
	ID uint64
}

func newThreshold(name string, condition *expr.Expression) Threshold {
	id := fnv.New64a()
	id.Write([]byte(name + ":" + condition.String()))
	return Threshold{name, condition, id.Sum64()}
}

func (w *Window) parseThresholds(n *yamlfile.Node, budget *expr.Budget) error {
	entries, err := n.Entries()
	if err != nil {
		return err
	}
	if len(entries) > maxThresholds {
		return n.Errorf("there are %d thresholds; keep at most %d", len(entries), maxThresholds)
	}
	for _, entry := range entries {
		if err := checkValueName(entry, "a threshold"); err != nil {
			return err
		}
		var condition *expr.Expression
		if err := intoExpression(&condition, expr.Scope{Names: w.Layout.Names, Budget: budget}, expr.Condition)(entry.Value); err != nil {
			return err
		}
		w.Thresholds = append(w.Thresholds, newThreshold(entry.Key, condition))
	}
	return nil
}

func (w *Window) loadThresholds(doc ordered[string]) error {
	for _, f := range doc {
		condition, err := expr.Scope{Names: w.Layout.Names, Stored: true}.Parse(f.value, expr.Condition)
		if err != nil {
			return err
		}
		w.Thresholds = append(w.Thresholds, newThreshold(f.name, condition))
	}
	return nil
}
