package script

import (
	"strings"
	"testing"
)

func TestAScriptDiffersWhereItsOutputDoes(t *testing.T) {
	echo := func(c Command) string { return strings.Join(c.Args, "\n") + c.Options["end"] }
	for text, want := range map[string]int{
		"# story\n\necho a b end=!\n  a\n  b!\necho\n": 0,
		"echo a b\n  a\n  c\n":                         3,
		"echo a b\n  a\n":                              3,
		"echo\n  a\n":                                  2,
	} {
		if line, _, _ := firstDifference(text, play(text, echo)); line != want {
			t.Errorf("%q differs at line %d, want %d", text, line, want)
		}
	}
}
