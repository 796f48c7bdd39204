package rules

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"replicator/saga"
)

const checkoutSaga = `sagas:
  checkout:
    start: {stream: orders, type: placed}
    abort_on: [cancelled]
    steps:
      - {name: pay, stream: payments, command: charge, compensation: refund, region: east, timeout: 90s, retries: 2}
      - {name: ship, stream: orders, command: send}
`

func TestSagaReadsBack(t *testing.T) {
	want := &saga.Rule{Stream: "orders", Type: "placed", AbortOn: []string{"cancelled"}, Steps: []saga.Step{
		{Name: "pay", Stream: "payments", Command: "charge", Compensation: "refund", Region: "east", Timeout: 90 * time.Second, Retries: 2},
		{Name: "ship", Stream: "orders", Command: "send", Timeout: 30 * time.Second},
	}}
	r := parse(t, checkoutSaga)
	loaded, err := Load(r.Canonical())
	if err != nil {
		t.Fatal(err)
	}
	yaml, _ := r.YAML()
	for _, again := range []*Rules{r, loaded, parse(t, string(r.Canonical())), parse(t, string(yaml))} {
		if changes, _ := Diff(r, again); len(changes) > 0 || !reflect.DeepEqual(again.Sagas["checkout"], want) {
			t.Errorf("read %+v, with the changes %q", again.Sagas["checkout"], changes)
		}
	}
}

func TestASagaThatCannotWorkIsRefusedWithItsCause(t *testing.T) {
	steps := checkoutSaga[strings.Index(checkoutSaga, "    steps"):]
	for _, c := range [][3]string{
		{"abort_on", "abort_of", `line 4: sagas.checkout: unknown key "abort_of"; the nearest known key is "abort_on"`},
		{"compensation", "compensaton", `line 6: sagas.checkout.steps[0]: unknown key "compensaton"; the nearest known key is "compensation"`},
		{"east", "esat", `line 6: sagas.checkout.steps[0].region: unknown region "esat"; the nearest is "east"`},
		{"[cancelled]", "[placed]", `line 4: sagas.checkout.abort_on: "placed" starts the saga`},
		{"name: ship", "name: pay", "line 7: sagas.checkout.steps[1].name: an earlier step"},
		{"send", "placed", "line 7: sagas.checkout.steps[1]: sending \"placed\" to orders would start or abort"},
		{"send", "cancelled", "would start or abort"},
		{"refund", "charge", "line 6: sagas.checkout.steps[0].compensation: it is the command's own type"},
		{"charge", "charge.done", "taken for a worker's answer"},
		{"retries: 2", "retries: 21", "from 0 to 20"},
		{"retries: 2", "retries: -1", "from 0 to 20"},
		{"90s", "1ms", "10ms"},
		{"payments", "saga.checkout", "line 6: sagas.checkout.steps[0].stream"},
		{", command: send", "", `"command" is missing`},
		{", type: placed", "", `"type" is missing`},
		{"checkout", "Check out", "not a valid saga name"},
		{steps, "", `"steps" is missing`},
		{steps, "    steps: []", "give from 1 to 16"},
		{steps, "    steps: [" + strings.Repeat("{}, ", 16) + "{}]", "there are 17 steps"},
	} {
		text := strings.Replace(checkoutSaga, c[0], c[1], 1)
		if _, err := Parse("rules.yaml", []byte(text), Options{Members: []string{"east", "west"}}); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("with %q: %v; want %q", c[1], err, c[2])
		}
	}
}

func TestADiffListsChangesToASaga(t *testing.T) {
	changed, warning := strings.NewReplacer("placed", "paid", "90s", "1m").Replace(checkoutSaga), []string{"keep its workers running"}
	for _, c := range []struct {
		old, next         string
		changes, warnings []string
	}{
		{"{}", checkoutSaga, []string{"+ sagas.checkout.start.stream: orders", "+ ", "+ ", "+ sagas.checkout.steps[0]", "+ sagas.checkout.steps[1]"}, nil},
		{checkoutSaga, changed, []string{"~ sagas.checkout.start.type: placed -> paid", "~ sagas.checkout.steps[0]"}, warning},
		{checkoutSaga, "{}", []string{"- sagas.checkout.start.stream: orders", "- ", "- ", "- sagas.checkout.steps[0]", "- sagas.checkout.steps[1]"}, warning},
	} {
		changes, warnings := Diff(parse(t, c.old), parse(t, c.next))
		if !slices.EqualFunc(changes, c.changes, strings.HasPrefix) || !slices.EqualFunc(warnings, c.warnings, strings.Contains) {
			t.Errorf("to %q: %q, with the warnings %q", c.next, changes, warnings)
		}
	}
}
