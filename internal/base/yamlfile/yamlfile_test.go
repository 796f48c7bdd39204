package yamlfile

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func show(n *Node) string {
	var parts []string
	for _, item := range n.items {
		parts = append(parts, show(item))
	}
	for _, e := range n.entries {
		parts = append(parts, e.Key+"="+show(e.Value))
	}
	if len(parts) == 0 {
		return n.text
	}
	return "(" + strings.Join(parts, " ") + ")"
}

func TestReadsWhatWasWritten(t *testing.T) {
	utf16 := func(order unicode.Endianness, bom unicode.BOMPolicy) string {
		text, _ := unicode.UTF16(order, bom).NewEncoder().String("a: são\r\nb: 2\r\n")
		return text
	}
	for text, want := range map[string]string{
		"":                                                       "",
		"# nothing\n":                                            "",
		"\ufeffa: são\r\nb: 2":                                   "(a=são b=2)",
		"a: 1\rb: 2\r":                                           "(a=1 b=2)",
		"%YAML 1.2\n---\na: 1\n...\n":                            "(a=1)",
		"# top\n---\na: 1\n---\n":                                "(a=1)",
		"a: [no, 007, 1.10, 1e3, 0x1F]":                          "(a=(no 007 1.10 1e3 0x1F))",
		"{\n\t\"a\": {\"b\": \"\\u00e3\"}}":                      "(a=(b=ã))",
		"a: &x {p: 1, q: 2}\nb: {<<: *x, q: 3}":                  "(a=(p=1 q=2) b=(q=3 p=1))",
		"a: &x 1\nb: &y [*x]\nc: &x 2\nd: *y\n":                  "(a=1 b=(1) c=2 d=(1))",
		"a: >-\n  one\n  two\nnull: !!str 1\n":                   "(a=one two null=1)",
		utf16(unicode.LittleEndian, unicode.UseBOM):              "(a=são b=2)",
		utf16(unicode.BigEndian, unicode.UseBOM):                 "(a=são b=2)",
		utf16(unicode.LittleEndian, unicode.IgnoreBOM):           "(a=são b=2)",
		utf16(unicode.BigEndian, unicode.IgnoreBOM):              "(a=são b=2)",
		"\xff\xfe" + utf16(unicode.LittleEndian, unicode.UseBOM): "(a=são b=2)",
	} {
		if n, err := Parse("f", []byte(text)); err != nil {
			t.Errorf("%q: %v", text, err)
		} else if show(n) != want {
			t.Errorf("%q gave %s; want %s", text, show(n), want)
		}
	}
}

func TestRefusalsNameTheLineAndTheCause(t *testing.T) {
	bomb := "a0: &a0 [x, x]\n"
	for i := 1; i < 20; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [*a%d, *a%[3]d, *a%[3]d, *a%[3]d]\n", i, i, i-1)
	}
	for _, c := range [][2]string{
		{"a: 1\nb: 2\n'a': 3", `f line 3: the key "a" is already on line 1`},
		{"a:\n\tb: 1", "f line 2: not valid YAML"},
		{"a:\n\u00a0\u00a0b: 1", "f line 2: the line has no-break"},
		{"- a:\u00a01\n  b: 2", "f line 1: the line has no-break"},
		{"- 1\n-\u00a02", "f line 2: the line has no-break"},
		{"a:\u00a01", "f line 1: the line has no-break"},
		{"```yaml\na: 1\n```", "f line 1: this line is a Markdown fence"},
		{"a: 1\nb: s\xe3o", "f line 2: this is not UTF-8"},
		{"a: 1\n---\nb: 2", "f line 3: a second document"},
		{"{\n  // note\n  \"a\": 1\n}", "f line 2: neither JSON nor YAML has comments"},
		{"{\"a\": 1,\n\"a\": 2}", `f line 2: the key "a" is already on line 1`},
		{strings.Repeat("[", 100) + strings.Repeat("]", 100), "nested more than"},
		{"// note\n{\"a\": 1}", "f line 1: neither JSON nor YAML has comments"},
		{"{\"a\": 1, /* note */ \"b\": 2}", "f line 1: neither JSON nor YAML has comments"},
		{"a: *b", "f line 1: a: no anchor &b"},
		{"a: !env HOME", "the tag !env"},
		{"a: &a [*a]", "contains itself"},
		{bomb, "use fewer aliases"},
		{strings.Repeat("[", 40_000), "nested more than"},
		{strings.Repeat("- ", 40_000), "nested more than"},
		{strings.Repeat("- a\n", 30_000), "shorten it"},
		{strings.Repeat("#", MaxBytes+1), "larger than 1 MiB"},
	} {
		if _, err := Parse("f", []byte(c[0])); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%.40q: %v; want %q", c[0], err, c[1])
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"a: &x {b: [1, 2]}\nc: {<<: *x}", "- ? a\n  : |\n    b\n-\n", "a: !!str\n&b c: *b", "\xff\xfea\x00"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := Parse("name", data); err != nil && !strings.HasPrefix(err.Error(), "name ") {
			t.Errorf("the error does not name the file: %v", err)
		}
	})
}
