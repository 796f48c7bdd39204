package yamlfile

import (
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
	"slices"
)

// The library's parser gives every value a copy of all the keys that lead to it. So
// checkTokens bounds how many those are, and parseTokens how long.

func checkTokens(name string, tokens token.Tokens) error {
	if len(tokens) > maxTokens {
		return errorAt(name, tokens[maxTokens].Position.Line, "the file has more than %d words and signs; shorten it", maxTokens)
	}
	var open nesting
	for i, t := range tokens {
		if t.Type == token.StringType && (open.brackets > 0 || i == 0) && slashComment.MatchString(t.Value) {
			return errorAt(name, t.Position.Line, "neither JSON nor YAML has comments that start with a slash; remove this one, or start it with #")
		}
		if t.Type == token.StringType && open.brackets > 0 && (i < 2 || !slices.Contains(proseKeys, tokens[i-2].Value)) {
			if found := swallowedKey.FindStringSubmatch(t.Value); found != nil {
				return errorAt(name, t.Position.Line, "a comma is missing before the key %.80q; add it, or put the value in quotes", found[1])
			}
		}
		open.pass(t)
		if open.brackets+len(open.columns)+open.swallowed > maxDepth {
			return errorAt(name, t.Position.Line, tooDeep, maxDepth)
		}
	}
	return nil
}

// nesting follows how deep the parser will be at each token.
type nesting struct {
	brackets int
	// columns has the indentation of each open block.
	columns []int
	// start is the column at which a key that ends here would have begun.
	start int
	// swallowed counts the blocks that follow a tag and are indented less than a value must
	// be. The parser takes each for the tag's value all the same.
	swallowed      int
	tagged, inList bool
	last           *token.Token
}

func (n *nesting) pass(t *token.Token) {
	if t.Type == token.CommentType {
		return
	}
	if n.last == nil || n.last.Position.Line != t.Position.Line || n.last.Type == token.SequenceEntryType || n.last.Type == token.MappingKeyType {
		n.start = t.Position.Column
		n.tagged = n.last != nil && n.last.Type == token.TagType
	}
	n.last = t
	switch t.Type {
	case token.SequenceStartType, token.MappingStartType:
		n.brackets++
	case token.SequenceEndType, token.MappingEndType:
		n.brackets = max(0, n.brackets-1)
	case token.SequenceEntryType, token.MappingKeyType, token.MappingValueType:
		n.enter(t.Type == token.SequenceEntryType)
	}
}

// enter notes a key or an item, which closes the blocks that are indented as far or further.
func (n *nesting) enter(item bool) {
	if n.brackets > 0 && !item {
		return
	}
	for len(n.columns) > 0 && n.columns[len(n.columns)-1] >= n.start {
		closed := n.columns[len(n.columns)-1]
		n.columns = n.columns[:len(n.columns)-1]
		// A list may stand at the column of its key.
		if n.tagged && (!item || closed > n.start || n.inList) {
			n.swallowed, n.tagged = n.swallowed+1, false
		}
	}
	n.columns, n.inList = append(n.columns, n.start), item
}

// parseTokens hides the text of the scalars from the parser, which needs only their kinds.
func parseTokens(tokens token.Tokens) (*ast.File, error) {
	texts, directiveLine := make([]string, len(tokens)), 0
	for i, t := range tokens {
		texts[i] = t.Value
		if t.Type == token.DirectiveType {
			directiveLine = t.Position.Line
		}
		quoted := t.Type == token.SingleQuoteType || t.Type == token.DoubleQuoteType
		if t.Value != "" && (quoted || isWord(t)) && t.Position.Line != directiveLine {
			t.Value = "0"
		}
	}
	// Repeated keys are found while the tree is built, where both lines are known.
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	for i, t := range tokens {
		t.Value = texts[i]
	}
	return file, err
}
