package schema

import (
	"fmt"
	"math"
	"regexp"
	"regexp/syntax"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

const (
	// maxInstructions limits the compiled size of all the patterns in a schema.
	maxInstructions = 100_000
	unlimited       = math.MaxInt
)

// pattern knows its size, which bounds the work of a match for each byte of text.
type pattern struct {
	*regexp.Regexp
	size int
}

// unicodeEscape finds JavaScript's \u00e9, stepping over other escapes.
var unicodeEscape = regexp.MustCompile(`\\(?:u[0-9a-fA-F]{4}|.)`)

func patternEngine(limit int) jsonschema.RegexpEngine {
	compiled, total := map[string]*pattern{}, 0
	return func(text string) (jsonschema.Regexp, error) {
		if p := compiled[text]; p != nil {
			return p, nil
		}
		source := unicodeEscape.ReplaceAllStringFunc(text, func(escape string) string {
			if len(escape) == len(`\u0000`) {
				return `\x{` + escape[2:] + `}`
			}
			return escape
		})
		tree, err := syntax.Parse(source, syntax.Perl)
		if err != nil {
			return nil, fmt.Errorf("%w; patterns are RE2, with no look-around or back-references", err)
		}
		size := instructions(tree)
		total += size
		if total > limit {
			return nil, fmt.Errorf("with their repeats written out, the schema's patterns have over %d parts; shorten them", limit)
		}
		re, err := regexp.Compile(source)
		if err != nil {
			return nil, err
		}
		compiled[text] = &pattern{re, size}
		return compiled[text], nil
	}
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
