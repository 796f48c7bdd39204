package cli

import (
	"encoding/json"
	"strings"
)

// keyText writes a key as keyParts reads it.
func keyText(parts []string) string {
	if len(parts) == 1 && !isJSONArray(parts[0]) {
		return parts[0]
	}
	var text strings.Builder
	_ = printJSON(&text, parts) // strings always encode
	return strings.TrimSpace(text.String())
}

// keyParts reads a key whose parts are given one by one, or as one JSON array.
func keyParts(args []string) ([]string, error) {
	if len(args) != 1 || !isJSONArray(args[0]) {
		return args, nil
	}
	var parts []string
	if json.Unmarshal([]byte(args[0]), &parts) != nil {
		return nil, usagef(`the key %s is a JSON array, but not of strings; put each part in quotes, like ["acme","7"]`, args[0])
	}
	return parts, nil
}

func isJSONArray(text string) bool { return strings.HasPrefix(text, "[") && json.Valid([]byte(text)) }
