package scenario

import (
	"fmt"
	"testing"
)

func TestCappedManyRulesRejectOneBatch(t *testing.T) {
	atEachSize(t, func(t *testing.T, times int) {
		f := startCapped(t, "a", 300)
		rules, document := 4*times, "windows:\n"
		for i := range rules {
			document += fmt.Sprintf("  w%d: {stream: orders, tumbling: 1m, aggregates: {n: sum(type)}}\n", i)
		}
		f.apply(document)
		f.settle(f.writeSmall("a", 1))
		digests, err := f.clients["a"].Digests(t.Context())
		must(t, err)
		if got := digests["sys.rejected"].Events; int(got) != rules*10_000 {
			t.Errorf("there are %d reports", got)
		}
	})
}
