package rules

import (
	"reflect"
	"strings"
	"testing"
)

const claimingSaga = `streams:
  orders:
    conflicts: {policy: last-writer-wins, terminal: [cancelled, locked]}
    delete_on: [deleted]
sagas:
  checkout:
    start: {stream: orders, type: placed}
    abort_on: [cancelled]
    undo: parallel
    late_abort: compensate
    steps:
      - {name: pay, stream: payments, command: charge, compensation: refund}
      - {name: ship, stream: shipping, command: send, claim: locked}
      - {name: tell, stream: mail, command: mail}
`

func TestAClaimingSagaReadsBack(t *testing.T) {
	r := parse(t, claimingSaga)
	want := r.Sagas["checkout"]
	if want.Steps[1].Claim != "locked" || !want.ParallelUndo || !want.CompensateLateAbort {
		t.Fatalf("read %+v", want)
	}
	loaded, err := Load(r.Canonical())
	if err != nil {
		t.Fatal(err)
	}
	yaml, _ := r.YAML()
	for _, again := range []*Rules{loaded, parse(t, string(yaml))} {
		if !reflect.DeepEqual(again.Sagas["checkout"], want) {
			t.Errorf("read %+v again", again.Sagas["checkout"])
		}
	}
}

func TestAClaimThatCannotGuardItsStepIsRefusedAtItsPlace(t *testing.T) {
	const atClaim = "line 13: sagas.checkout.steps[1].claim"
	for _, c := range [][3]string{
		{"last-writer-wins", "manual", atClaim},
		{"stream: orders,", "stream: carts,", atClaim},
		{"[cancelled, locked]", "[cancelled]", atClaim},
		{"claim: locked", "claim: cancelled", atClaim},
		{"[deleted]", "[locked]", atClaim},
		{"command: mail", "command: mail, claim: locked", "line 14: sagas.checkout.steps[2].claim"},
		{"[cancelled, locked]", "[locked]", "line 8: sagas.checkout.abort_on"},
		{"stream: payments, command: charge", "stream: orders, command: locked", "line 12: sagas.checkout.steps[0].command"},
		{"abort_on: [cancelled]", "abort_on: [canceled]", `"cancelled"`},
		{"claim: locked", "claim: lockd", `"locked"`},
		{"parallel", "together", "line 9: sagas.checkout.undo"},
		{"late_abort: compensate", "late_abort: true", "line 10: sagas.checkout.late_abort"},
	} {
		_, err := Parse("rules.yaml", []byte(strings.Replace(claimingSaga, c[0], c[1], 1)), Options{})
		if err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("with %q: %v; want an error at %s", c[1], err, c[2])
		}
	}
}

func TestASagaThatDecidesApartFromItsKeyIsWarnedOf(t *testing.T) {
	unclaimed := strings.Replace(claimingSaga, ", claim: locked", "", 1)
	ranked := func(order string) string {
		return strings.Replace(claimingSaga, "last-writer-wins", "type-priority, order: "+order, 1)
	}
	for _, c := range []struct {
		old, next string
		warnings  int
	}{
		{"{}", claimingSaga, 0},
		{"{}", unclaimed, 1},
		{"{}", strings.Replace(unclaimed, "    abort_on: [cancelled]\n", "", 1), 0},
		{"{}", strings.Replace(unclaimed, "stream: orders,", "stream: carts,", 1), 0},
		{claimingSaga, "{}", 1},
		{"{}", ranked("[cancelled, changed]"), 0},
		{"{}", ranked("[deleted, locked, cancelled]"), 0},
		{"{}", ranked("[changed, cancelled]"), 1},
		{"{}", ranked("[canceled]"), 1},
	} {
		var d difference
		d.claims("checkout", parse(t, c.old), parse(t, c.next))
		if len(d.warnings) != c.warnings {
			t.Errorf("to %s: %q; want %d", c.next, d.warnings, c.warnings)
		}
	}
}

func TestEachNewSettingOfASagaNeedsTheSecondVersion(t *testing.T) {
	text := claimingSaga
	for _, c := range [][3]string{
		{"sagas.checkout.steps.claim", ", claim: locked", ""},
		{"sagas.checkout.undo", "parallel", "in-order"},
		{"sagas.checkout.late_abort", "late_abort: compensate", "late_abort: report"},
		{"", "", ""},
	} {
		if got := parse(t, text).NeedsSecond(); got != c[0] {
			t.Errorf("%q needs it; want %q", got, c[0])
		}
		text = strings.Replace(text, c[1], c[2], 1)
	}
}
