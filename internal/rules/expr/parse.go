package expr

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"cel.dev/cel-go/common"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/parser"
)

const (
	maxDepth = 64
	// These bound an expression's calls of package, and how many lie one inside another.
	maxPackages       = 64
	maxNestedPackages = 4
)

// CEL reserves the word package, so a call of it is parsed under another name of the same length.
const reserved, masked = "package", "packagE"

var reservedCall = regexp.MustCompile(`^package\s*\(`)

func unmask(function string) string {
	if function == masked {
		return reserved
	}
	return function
}

// parse has the library read CEL's syntax.
func parse(source string) (*ast.AST, error) {
	p, err := parser.NewParser(parser.MaxRecursionDepth(maxDepth), parser.ErrorReportingLimit(maxPackages))
	if err != nil {
		return nil, err
	}
	text := common.NewTextSource(source)
	tree, problems := p.Parse(text)
	for range maxNestedPackages {
		next := mask(text, problems.GetErrors())
		if next == text.Content() {
			break
		}
		text = common.NewTextSource(next)
		tree, problems = p.Parse(text)
	}
	if len(problems.GetErrors()) == 0 {
		return tree, nil
	}
	first := problems.GetErrors()[0]
	fix := `write one like data.plan != "free" && data.tokens > 0`
	switch {
	case strings.ContainsFunc(first.Message, func(c rune) bool { return c > unicode.MaxASCII }):
		fix = `type plain spaces and straight quotes, and put a name that is not ASCII in brackets, like data["preço"]`
	case strings.Count(source, "(") > strings.Count(source, ")"):
		fix = "a `)` is missing; inside YAML's [ ] or { }, put an expression that has a comma in quotes"
	}
	return nil, fmt.Errorf("the expression is not CEL, at character %d: %.200s; %s", max(0, first.Location.Column())+1, first.Message, fix)
}

// mask renames the calls of package that the parser has objected to, and so none in quotes.
func mask(source common.Source, problems []*common.Error) string {
	text := []rune(source.Content())
	for _, problem := range problems {
		at, found := source.LocationOffset(problem.Location)
		if found && at >= 0 && int(at) < len(text) && reservedCall.MatchString(string(text[at:])) {
			copy(text[at:], []rune(masked))
		}
	}
	return string(text)
}
