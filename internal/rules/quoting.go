package rules

import (
	"bytes"
	"fmt"
	"regexp"

	"replicator/internal/base/yamlfile"
)

const (
	indexSyntax = `\[(?:\d+|"[^"\n]*"|'[^'\n]*')\]`
	pathSyntax  = `data[\w.-]*(?:` + indexSyntax + `[\w.-]*)+`
)

var (
	keyList      = regexp.MustCompile(`\bkey: +\[(?:[^\[\]\n]|` + indexSyntax + `)*\]`)
	barePath     = regexp.MustCompile(`[\[,] *(` + pathSyntax + `)`)
	bareCall     = regexp.MustCompile(`: +(\w+\(` + pathSyntax + `\)) *[,}]`)
	bareNegation = regexp.MustCompile(`(?m)^[^#\n]*\bwhere: +!`)
)

// parseYAML also takes `key: [data["a.b"]]` and `{n: sum(data.items[0])}`. YAML
// wants quotes around those paths, but they can mean only one thing.
func parseYAML(name string, data []byte) (*yamlfile.Node, error) {
	root, err := yamlfile.Parse(name, data)
	if err == nil || len(data) > MaxBytes {
		return root, err
	}
	if at := bareNegation.FindIndex(data); at != nil {
		return nil, fmt.Errorf("%s line %d: YAML takes the ! that starts this filter for a tag; put the filter in single quotes", name, 1+bytes.Count(data[:at[1]], []byte("\n")))
	}
	quoted := keyList.ReplaceAllFunc(data, func(list []byte) []byte { return quoteEach(barePath, list) })
	quoted = quoteEach(bareCall, quoted)
	if bytes.Equal(quoted, data) {
		return nil, err
	}
	return yamlfile.Parse(name, quoted)
}

// quoteEach puts the first group of each match in single quotes.
func quoteEach(pattern *regexp.Regexp, text []byte) (out []byte) {
	done := 0
	for _, m := range pattern.FindAllSubmatchIndex(text, -1) {
		out = append(append(out, text[done:m[2]]...), '\'')
		out = append(append(out, bytes.ReplaceAll(text[m[2]:m[3]], []byte("'"), []byte("''"))...), '\'')
		done = m[3]
	}
	return append(out, text[done:]...)
}
