package rules

import (
	"slices"

	"replicator/internal/base/yamlfile"
	"replicator/internal/rules/expr"
)

const maxOutputs = 32

// Layout says what the values of a window's result are: its aggregates, and then its outputs.
type Layout struct {
	Names []string
	// Outputs has the formulas of the last of the names. Each may read the names before its own.
	Outputs []*expr.Expression
}

// LoadLayout reads the names of the aggregates, and what Formulas returned.
func LoadLayout(aggregates, formulas []string) (l Layout, err error) {
	l.Names = slices.Clone(aggregates)
	for pair := range slices.Chunk(formulas, 2) {
		output, err := expr.Scope{Names: l.Names, Stored: true}.Parse(pair[len(pair)-1], expr.AnyValue)
		if err != nil {
			return l, err
		}
		l.Names, l.Outputs = append(l.Names, pair[0]), append(l.Outputs, output)
	}
	return l, nil
}

// Aggregates returns the names that are not those of outputs.
func (l Layout) Aggregates() []string { return l.Names[:len(l.Names)-len(l.Outputs)] }

// Formulas returns each output's name, followed by its formula.
func (l Layout) Formulas() (all []string) {
	for _, f := range l.document() {
		all = append(all, f.name, f.value)
	}
	return all
}

func (l Layout) document() (doc ordered[string]) {
	for i, name := range l.Names[len(l.Aggregates()):] {
		doc = append(doc, field[string]{name, l.Outputs[i].String()})
	}
	return doc
}

// parseOutputs adds to a layout that has the aggregates.
func (l *Layout) parseOutputs(n *yamlfile.Node, budget *expr.Budget) error {
	entries, err := n.Entries()
	if err != nil {
		return err
	}
	if len(entries) > maxOutputs {
		return n.Errorf("there are %d outputs; keep at most %d", len(entries), maxOutputs)
	}
	for _, entry := range entries {
		if err := checkValueName(entry, "an output"); err != nil {
			return err
		}
		if slices.Contains(l.Names, entry.Key) {
			return entry.Value.Errorf("%s is already the name of an aggregate; give the output another", entry.Key)
		}
		var output *expr.Expression
		if err := intoExpression(&output, expr.Scope{Names: l.Names, Budget: budget}, expr.AnyValue)(entry.Value); err != nil {
			return err
		}
		l.Names, l.Outputs = append(l.Names, entry.Key), append(l.Outputs, output)
	}
	return nil
}
