package yamlfile

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var (
	word = regexp.MustCompile(`^[A-Za-z_$][\w$.-]*$|^(\d+(d|h|m|s|ms|us|ns))+$`)
	// reserved are the words that some YAML reader takes for other than text.
	reserved = regexp.MustCompile(`^(?i:true|false|null|yes|no|on|off|y|n)$`)
)

// Format writes n as YAML that Parse reads back to the same Value.
func Format(n *Node) []byte {
	var out bytes.Buffer
	if text, ok := inline(n); ok {
		out.WriteString(text + "\n")
	} else {
		block(&out, n, "", "")
	}
	return out.Bytes()
}

// block writes a Map or List. Its first line starts with lead, and the others with indent.
func block(out *bytes.Buffer, n *Node, lead, indent string) {
	for _, entry := range n.entries {
		if text, ok := inline(entry.Value); ok {
			fmt.Fprintf(out, "%s%s: %s\n", lead, quote(entry.Key), text)
		} else {
			fmt.Fprintf(out, "%s%s:\n", lead, quote(entry.Key))
			block(out, entry.Value, indent+"  ", indent+"  ")
		}
		lead = indent
	}
	for _, item := range n.items {
		if text, ok := inline(item); ok {
			fmt.Fprintf(out, "%s- %s\n", lead, text)
		} else {
			block(out, item, lead+"- ", indent+"  ")
		}
		lead = indent
	}
}

// inline gives the one-line form of a scalar, an empty Map or a List of scalars.
func inline(n *Node) (string, bool) {
	switch n.kind {
	case Null:
		return "null", true
	case Map:
		return "{}", len(n.entries) == 0
	case List:
		texts := make([]string, len(n.items))
		for i, item := range n.items {
			if item.kind == List || item.kind == Map {
				return "", false
			}
			texts[i], _ = inline(item)
		}
		return "[" + strings.Join(texts, ", ") + "]", true
	}
	if text, ok := n.Value().(string); ok {
		return quote(text), true
	}
	return fmt.Sprint(n.Value()), true
}

// quote relies on Go's escapes being a subset of YAML's.
func quote(text string) string {
	if word.MatchString(text) && !reserved.MatchString(text) {
		return text
	}
	return strconv.Quote(text)
}
