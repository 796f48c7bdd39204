package schema

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"regexp/syntax"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"replicator/internal/rules/expr"
)

const (
	// maxInstructions limits the compiled size of all the patterns in a schema.
	maxInstructions = 100_000
	unlimited       = math.MaxInt
	// formatUnits is the effort that each byte of a pattern in an event may cost.
	formatUnits = 100
)

// pattern knows its size, which bounds the work of a match for each byte of text.
type pattern struct {
	*regexp.Regexp
	size int
}

// unicodeEscape finds JavaScript's \u00e9, stepping over other escapes.
var unicodeEscape = regexp.MustCompile(`\\(?:u[0-9a-fA-F]{4}|.)`)

// patterns compiles those of one schema.
type patterns struct {
	budget *expr.Budget
	// left is how many more instructions they may have.
	left int
	// compiled is nil once the schema is.
	compiled map[string]*pattern
}

func (p *patterns) compile(text string) (jsonschema.Regexp, error) {
	if known := p.compiled[text]; known != nil {
		return known, nil
	}
	source := unicodeEscape.ReplaceAllStringFunc(text, func(escape string) string {
		if len(escape) == len(`\u0000`) {
			return `\x{` + escape[2:] + `}`
		}
		return escape
	})
	if p.compiled == nil {
		return nil, checkFormat(source)
	}
	tree, err := p.budget.Pattern(source)
	if errors.Is(err, expr.ErrSpent) {
		return nil, err
	}
	if err != nil {
		return nil, fmt.Errorf("%w; patterns are RE2, with no look-around or back-references", err)
	}
	size := instructions(tree)
	p.left -= size
	if p.left < 0 {
		return nil, fmt.Errorf("with their repeats written out, the schema's patterns have over %d parts; shorten them", maxInstructions)
	}
	re, err := regexp.Compile(source)
	if err != nil {
		return nil, err
	}
	p.compiled[text] = &pattern{re, size}
	return p.compiled[text], nil
}

// checkFormat judges an event's text under `format: regex`, for which the library calls
// compile too, from any goroutine. Nothing is kept, and the cost follows the text's length.
func checkFormat(source string) error {
	_, err := expr.NewBudget(formatUnits * len(source)).ParseOnly(source)
	if errors.Is(err, expr.ErrSpent) {
		return errors.New("it would cost too much to read; take (?i) off wide ranges")
	}
	return err
}

func instructions(tree *syntax.Regexp) int {
	size := 1
	if tree.Op == syntax.OpLiteral {
		size = len(tree.Rune)
	}
	for _, sub := range tree.Sub {
		size += instructions(sub)
	}
	if tree.Op == syntax.OpRepeat {
		size *= max(tree.Min, tree.Max, 1)
	}
	return size
}
