package codec

import (
	"strconv"
	"testing"
)

func TestNamesThatShareASlotStayApart(t *testing.T) {
	for i := range 4 * len(names) {
		want := strconv.Itoa(i % (2 * len(names)))
		b := []byte(want)
		got := intern(b)
		clear(b)
		if got != want {
			t.Fatalf("%q became %q", want, got)
		}
	}
}

func TestANameThatRecursIsNotCopied(t *testing.T) {
	b := []byte("frankfurt")
	if n := testing.AllocsPerRun(10, func() { intern(b) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
