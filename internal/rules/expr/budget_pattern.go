package expr

import (
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	// namedClass is the price of \pL and the like, which are copied from tables and sorted.
	namedClass = 200
	// Under (?i) the parser visits each character of a range, up to the last that has a case.
	foldedPerUnit = 8
	lastFolded    = 0x1e943
	// Each instruction may get a copy of the bounds of its class.
	boundsPerUnit = 32
)

var (
	ignoresCase = regexp.MustCompile(`\(\?[a-zA-Z]*i`)
	// wideRange finds the end of each range that may reach past U+01FF, where the short escapes stop.
	wideRange = regexp.MustCompile(`-(?:\\x\{([0-9a-fA-F]+)\}|([^\x00-\x{1ff}]))`)
)

// Pattern parses an RE2 pattern, and pays for that and for compiling it.
func (b *Budget) Pattern(text string) (*syntax.Regexp, error) {
	tree, err := b.ParseOnly(text)
	if err != nil {
		return nil, err
	}
	return tree, b.Spend(compiling(tree))
}

// ParseOnly is Pattern for one that will not be compiled.
func (b *Budget) ParseOnly(text string) (*syntax.Regexp, error) {
	if err := b.Spend(parsing(text)); err != nil {
		return nil, err
	}
	return syntax.Parse(text, syntax.Perl)
}

// parsing goes by the text alone, and errs upwards: each range is priced as if it began at zero.
func parsing(text string) int {
	units := len(text) + namedClass*(strings.Count(text, `\p`)+strings.Count(text, `\P`))
	if !ignoresCase.MatchString(text) {
		return units
	}
	units += strings.Count(text, "-") * 0x200 / foldedPerUnit
	for _, m := range wideRange.FindAllStringSubmatch(text, -1) {
		end, _ := strconv.ParseUint(m[1], 16, 31)
		if m[2] != "" {
			r, _ := utf8.DecodeRuneInString(m[2])
			end = uint64(r)
		}
		units += int(min(end, lastFolded)) / foldedPerUnit
	}
	return units
}

func compiling(tree *syntax.Regexp) int {
	units := 1 + len(tree.Rune)/boundsPerUnit
	if tree.Op == syntax.OpLiteral {
		units = len(tree.Rune)
	}
	for _, sub := range tree.Sub {
		units += compiling(sub)
	}
	if tree.Op == syntax.OpRepeat {
		units *= max(tree.Min, tree.Max, 1)
	}
	return units
}
