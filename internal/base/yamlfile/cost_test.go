package yamlfile

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
)

func TestLopsidedFilesAreRefusedInLittleMemory(t *testing.T) {
	long, list := strings.Repeat("k", 800_000), "["+strings.Repeat("a,", 20_000)+"a]"
	lines := func(n int, line func(i int) string) string {
		var text strings.Builder
		for i := range n {
			text.WriteString(line(i) + "\n")
		}
		return text.String()
	}
	indent := func(n int) string { return strings.Repeat(" ", n) }
	for name, text := range map[string]string{
		"a long key":          long + ": " + list,
		"over a block":        long + ":\n" + strings.Repeat("- a\n", 20_000),
		"quoted, in braces":   `{"` + long + `": ` + list + "}",
		"explicit":            "? " + long + "\n: " + list,
		"a number":            "0." + strings.Repeat("1", 800_000) + ": " + list,
		"with an anchor":      "&x " + long + ": " + list,
		"as an alias":         "a: &x " + long + "\n*x : " + list,
		"over an alias":       "a: &x " + list + "\n" + long + ": *x",
		"over a merge":        "a: &x {b: " + list + "}\n" + long + ": {<<: *x}",
		"merged many times":   "a: &x {" + long + ": 1}\nb: {<<: [" + strings.Repeat("*x,", 10_000) + "*x]}",
		"in JSON":             `{"` + long + `": [` + strings.Repeat("1,", 20_000) + "1]}",
		"many long keys":      lines(50, func(i int) string { return indent(i) + long[:16_000] + ":" }) + indent(50) + list,
		"deep by indentation": lines(1000, func(i int) string { return indent(i) + "k:" }) + indent(1000) + list,
		"deep by dashes":      lines(100, func(i int) string { return indent(120*i) + strings.Repeat("- ", 60) }) + indent(12_000) + list[:30_000] + "]",
		"deep by tags":        strings.Repeat("k: !!map\n", 5000) + "k: " + list[:30_000] + "]",
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := Parse("f", []byte(text))
		runtime.ReadMemStats(&after)
		if mib := (after.TotalAlloc - before.TotalAlloc) >> 20; err == nil || mib > 100 || len(err.Error()) > 2000 {
			t.Errorf("%s took %d MiB, and gave %.200v", name, mib, err)
		}
	}
}

func TestBlocksSideBySideAreNotDeep(t *testing.T) {
	var text strings.Builder
	for i := range 200 {
		fmt.Fprintf(&text, "m%d: !!map\n  a: !!str b\nl%[1]d: !!seq\n- a: 1\n  b:\n  - - c\n", i)
	}
	root, err := Parse("f", []byte(text.String()))
	if err != nil || len(root.entries) != 400 {
		t.Fatal(err)
	}
}
