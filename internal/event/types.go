package event

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
)

const maxTypeBytes = 256

// ParseType reads an event type that a file names. It refuses what no event could match,
// or what is far likelier a typo than a type.
func ParseType(text string) (string, error) {
	switch {
	case text == "":
		return "", errors.New("an event type cannot be empty; write one like order.placed")
	case len(text) > maxTypeBytes:
		return "", fmt.Errorf("the event type %.40q… is over %d bytes; shorten it", text, maxTypeBytes)
	case text != strings.TrimSpace(text) || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }):
		return "", fmt.Errorf("the event type %q has an invisible character, or a space at one end; remove it", text)
	case strings.Contains(text, ","):
		return "", fmt.Errorf("%q would be one event type; write a list in brackets, like [a, b]", text)
	case strings.Contains(text, "*"):
		return "", fmt.Errorf("%q has a wildcard, but types are matched exactly; list each one", text)
	}
	return text, nil
}
