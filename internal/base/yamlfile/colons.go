package yamlfile

import (
	"slices"
	"strings"

	"github.com/goccy/go-yaml/token"
)

// mergeAtColons repairs the tokens of `{eu: [host:7300]}`. Anywhere within braces the library ends a
// word at a colon, where YAML does so only if a space follows.
func mergeAtColons(tokens token.Tokens) (merged token.Tokens) {
	var inList []bool // for each bracket that is open
	for i := 0; i < len(tokens); i++ {
		t := tokens[i]
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			inList = append(inList, t.Type == token.SequenceStartType)
		case token.SequenceEndType, token.MappingEndType:
			inList = inList[:max(0, len(inList)-1)]
		}
		if len(inList) > 0 && inList[len(inList)-1] && i+2 < len(tokens) && tokens[i+1].Type == token.MappingValueType {
			if rest := tokens[i+2]; isWord(t) && isWord(rest) && strings.HasPrefix(rest.Origin, rest.Value) {
				t = token.String(strings.TrimLeft(t.Origin, " \t\n")+":"+rest.Value, t.Origin+":"+rest.Origin, t.Position)
				i += 2
			}
		}
		merged.Add(t)
	}
	return merged
}

func isWord(t *token.Token) bool {
	return t.Indicator == token.NotIndicator && !slices.Contains([]token.Type{token.InvalidType, token.UnknownType}, t.Type)
}
