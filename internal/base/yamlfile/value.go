package yamlfile

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
)

// decimal leaves out 007 and 0x1F, which are codes more often than numbers.
var decimal = regexp.MustCompile(`^(?:\+|(-))?(?:(0|[1-9]\d*)(?:\.|(\.\d+))?|(\.\d+))([eE][-+]?\d+)?$`)

// Value returns the node as encoding/json would decode it, with each number a
// json.Number. Only true, false and decimal numbers, without quotes, are not text.
func (n *Node) Value() any {
	switch n.kind {
	case List:
		items := make([]any, len(n.items))
		for i, item := range n.items {
			items[i] = item.Value()
		}
		return items
	case Map:
		entries := make(map[string]any, len(n.entries))
		for _, entry := range n.entries {
			entries[entry.Key] = entry.Value.Value()
		}
		return entries
	case Null:
		return nil
	}
	if !n.bare {
		return n.text
	}
	if lower := strings.ToLower(n.text); lower == "true" || lower == "false" {
		return lower == "true"
	}
	if part := decimal.FindStringSubmatch(n.text); part != nil {
		return json.Number(part[1] + cmp.Or(part[2], "0") + part[3] + part[4] + part[5])
	}
	return n.text
}

// At follows keys and list indexes down from n, as far as they exist.
func (n *Node) At(path ...string) *Node {
	if len(path) == 0 {
		return n
	}
	for _, entry := range n.entries {
		if entry.Key == path[0] {
			return entry.Value.At(path[1:]...)
		}
	}
	if i, err := strconv.Atoi(path[0]); err == nil && i >= 0 && i < len(n.items) {
		return n.items[i].At(path[1:]...)
	}
	return n
}
