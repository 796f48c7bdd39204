package cli

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"replicator/client"
	"replicator/internal/base/alarm"
	"replicator/internal/node/localmesh"
	"replicator/internal/node/localmesh/meshtest"
)

const outageRules = `
suspend_after: 2s
streams:
  orders: {freshness: 1s, conflicts: {policy: last-writer-wins}}
windows:
  whole: {stream: orders, key: [type], tumbling: 1s, out_of_order: 0s, idle_after: 1s, aggregates: {n: count}}
  prompt: {stream: orders, key: [type], tumbling: 1s, out_of_order: 0s, idle_after: 1s, wait_for: present, aggregates: {n: count}}
`

// outage is a mesh of a, b and c, as a user of a sees it.
type outage struct {
	t *testing.T
	*localmesh.Mesh
	// at is the time of every event, so that all are in one window.
	at time.Time
}

func (o outage) in(region string) *client.Client {
	c, err := client.New([]string{o.URL(region)})
	if err != nil {
		o.t.Fatal(err)
	}
	o.t.Cleanup(c.Close)
	return c
}

func (o outage) write(region, id, key string) {
	o.t.Helper()
	e := fmt.Appendf(nil, `{"specversion":"1.0","id":%q,"source":"shop","type":"t","subject":%q,"time":%q,"data":%q}`, id, key, o.at.Format(time.RFC3339Nano), id)
	if _, err := o.in(region).Publish(o.t.Context(), "orders", []json.RawMessage{e}); err != nil {
		o.t.Fatal(err)
	}
}

func (o outage) run(status int, args ...string) (stdout, stderr string) {
	o.t.Helper()
	return invoke(o.t, status, append(args, "--server", o.URL("a"))...)
}

func (o outage) trace(id string) client.Trace {
	o.t.Helper()
	traced, _ := invokeJSON[client.Trace](o.t, 0, "trace", "orders", id, "--source", "shop", "--server", o.URL("a"))
	return traced
}

func (o outage) awaitStatus(holds func(client.Status) bool) (s client.Status) {
	o.t.Helper()
	c := o.in("a")
	meshtest.Eventually(o.t, func() (err error) {
		s, err = c.Status(o.t.Context())
		if err == nil && !holds(s) {
			return fmt.Errorf("the status is %+v", s)
		}
		return err
	})
	return s
}

func (o outage) awaitResult(rule, state, count string, missing ...string) (page client.Windows) {
	o.t.Helper()
	c := o.in("a")
	meshtest.Eventually(o.t, func() (err error) {
		page, err = c.Windows(o.t.Context(), rule, client.WindowsQuery{})
		for _, r := range page.Results {
			if n, _ := r.Values.Get("n"); r.Settled && r.State == state && n == count && slices.Equal(r.Missing, missing) {
				return nil
			}
		}
		return fmt.Errorf("%s has %+v (%w)", rule, page.Results, err)
	})
	return page
}

func raises(s client.Status, code alarm.Code) bool {
	return slices.ContainsFunc(s.Alarms, func(a client.Alarm) bool { return a.Code == string(code) })
}

func TestCommandsFollowAnAbsenceAndTheReturn(t *testing.T) {
	t.Parallel()
	o := outage{t: t, Mesh: meshtest.Start(t, "a", "b", "c")}
	for _, region := range []string{"a", "b", "c"} {
		if _, err := o.in(region).ApplyRules(t.Context(), []byte(outageRules), client.ApplyOptions{}); err != nil {
			t.Fatal(err)
		}
	}
	o.Isolate("c")
	o.at = time.Now().UTC()
	o.write("c", "twin", "repeated")
	o.write("a", "twin", "repeated")
	o.write("a", "prompt", "contested")
	o.write("c", "late", "contested")
	o.checkStatusWhileAway()
	o.checkReadsWhileAway()
	o.checkWindowsWhileAway()
	o.Heal()
	o.checkReturn()
}

func (o outage) checkStatusWhileAway() {
	t := o.t
	// By then log time would have raised an alarm, had it stood still.
	s := o.awaitStatus(func(s client.Status) bool {
		return raises(s, alarm.MemberAway) && len(s.Absences) == 1 && time.Since(s.Absences[0].Since) > 6*time.Second
	})
	if raises(s, alarm.NotSettling) || slices.Contains(s.WaitingFor, "c") || s.UnsettledEvents > 0 || !raises(s, alarm.FreshnessBreach) {
		t.Errorf("the majority should settle, with a stream that is stale: %+v", s)
	}
	if !slices.ContainsFunc(s.Behind, func(q client.Queue) bool { return q.Name == "c" && strings.Contains(q.Why, "away") }) {
		t.Errorf("the link from c should be behind, and say why: %+v", s.Behind)
	}
	out, _ := o.run(0, "status")
	mustHaveValue(t, out, "Away", "c")
	mustContain(t, valueOf(out, "Goes on"), "a, b")
	mustContain(t, valueOf(out, "Waits"), "ack=all")
	mustContain(t, out, s.Absences[0].Since.UTC().Format(time.RFC3339))

	all := strings.Join([]string{o.URL("a"), o.URL("b"), o.URL("c")}, ",")
	if v, _ := invokeJSON[verdict](t, 1, "verify", "--server", all, "--timeout", "50ms"); v.Result != "unknown" || !slices.Equal(v.Away, []string{"c"}) {
		t.Errorf("verify of all gives %+v", v)
	}
	if v, _ := invokeJSON[verdict](t, 0, "verify", "--server", o.URL("a")+","+o.URL("b")); !slices.Equal(v.Away, []string{"c"}) {
		t.Errorf("verify of the majority gives %+v", v)
	}
	for document, want := range map[string]int{outageRules: 0, outageRules + "retention: 90d": 1} {
		change, err := o.in("a").ApplyRules(t.Context(), []byte(document), client.ApplyOptions{DryRun: true})
		about := slices.DeleteFunc(change.Warnings, func(w string) bool { return !strings.HasPrefix(w, "c ") })
		if err != nil || len(about) != want {
			t.Errorf("got the warnings %q about c, want %d (%v)", about, want, err)
		}
	}
}

func (o outage) checkReadsWhileAway() {
	t := o.t
	out, _ := o.run(0, "get", "orders", "contested", "--settled")
	mustHaveValue(t, out, "State", "settled, missing c")
	out, _ = o.run(0, "get", "orders")
	mustContain(t, out, "settled, missing c")
	_, refusal := o.run(1, "get", "orders", "absent")
	mustReportStatus(t, refusal, 404, " c ")

	traced := o.trace("prompt")
	want := []client.TraceRegion{{Region: "a", Holds: true}, {Region: "b", Holds: true}, {Region: "c", Away: true}}
	if !traced.Settled || len(traced.WaitingFor) > 0 || !slices.Equal(traced.Regions, want) {
		t.Errorf("the trace is %+v", traced)
	}
	out, _ = o.run(0, "trace", "orders", "prompt")
	mustContain(t, valueOf(out, "Held by"), "c (away)")
}

func (o outage) checkWindowsWhileAway() {
	t := o.t
	if page := o.awaitResult("whole", client.WindowOpen, "2", "c"); !slices.Equal(page.HeldBy, []string{"c"}) {
		t.Errorf("a rule that waits for all is held by %v", page.HeldBy)
	}
	page := o.awaitResult("prompt", client.WindowClosed, "2", "c")
	if slices.Contains(page.HeldBy, "c") || !slices.Equal(awayMembers(page.Watermark), []string{"c"}) {
		t.Errorf("a rule that waits for the present has %+v", page.Watermark)
	}
	out, notes := o.run(0, "windows", "prompt")
	mustContain(t, out, "closed, missing c")
	mustContain(t, valueOf(notes, "Missing"), "1 of 1", " c,")
	out, _ = o.run(0, "explain", "prompt", "t", timeText(page.Results[0].Start))
	mustHaveValue(t, out, "State", "closed, missing c")
}

func (o outage) checkReturn() {
	t := o.t
	s := o.awaitStatus(func(s client.Status) bool {
		return len(s.Away) == 0 && !raises(s, alarm.MemberAway) && s.Absences[len(s.Absences)-1].Until != nil
	})
	out, _ := o.run(0, "status")
	mustHaveValue(t, out, "Away", "")
	rows := absenceRows(s)
	if got := rows[len(rows)-1]; got[0] != "c" || !slices.Equal(got[3:], []string{"1", "1", "1"}) {
		t.Errorf("one late event has changed one key and one result, but the status has %q", got)
	}
	o.awaitResult("whole", client.WindowClosed, "3")
	o.awaitResult("prompt", client.WindowClosed, "3")
	out, _ = o.run(0, "get", "orders", "contested", "--settled")
	mustHaveValue(t, out, "State", "settled")
	mustHaveValue(t, out, "Value", `"late"`)

	late := o.trace("late")
	if late.SettledLate == nil || !late.SettledLate.After(s.Absences[0].Since) {
		t.Fatalf("the trace of a late event is %+v", late)
	}
	out, _ = o.run(0, "trace", "orders", "late")
	mustContain(t, valueOf(out, "Settled"), timeText(*late.SettledLate))
	if c := o.trace("twin").Copies; len(c) != 2 || c[0].Origin != "a" || !c[0].Counts || c[1].Origin != "c" || c[1].Counts {
		t.Errorf("the copy that settled first should count, and the older one be its twin: %+v", c)
	}
}

func TestApplyWarnsOfSettingsThatNeedThreeRegions(t *testing.T) {
	t.Parallel()
	const join = "joins: {pair: {left: {stream: l}, right: {stream: r}, within: 1m, wait_for: present}}"
	for regions, want := range map[string][]string{
		"a b":   {"suspend_after", "joins.pair.wait_for", "windows.prompt.wait_for"},
		"a b c": nil,
	} {
		o := outage{t: t, Mesh: meshtest.Start(t, strings.Fields(regions)...)}
		change, err := o.in("a").ApplyRules(t.Context(), []byte(outageRules+join), client.ApplyOptions{DryRun: true})
		var got []string
		for _, warning := range change.Warnings {
			if setting, _, _ := strings.Cut(warning, ":"); setting == "suspend_after" || strings.HasSuffix(setting, ".wait_for") {
				got = append(got, setting)
			}
		}
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("with %s, got warnings of %q, want %q (%v)", regions, got, want, err)
		}
	}
}

func TestStatusClaimsOnlyWhatItKnowsOfAnAbsence(t *testing.T) {
	s := client.Status{
		Members: []string{"east", "far", "west"}, Away: []string{"far"}, Limited: true,
		Absences: []client.Absence{{Region: "far"}}, Alarms: []client.Alarm{{Code: string(alarm.NotSettling)}},
	}
	if goesOn := awaySummary(s)[1][1]; strings.Contains(goesOn, "east") {
		t.Errorf("nothing settles, but the status has %q", goesOn)
	}
	if counts := absenceRows(s)[1][3:]; !slices.Equal(counts, []string{"-", "-", "-"}) {
		t.Errorf("counts that are withheld read as %q", counts)
	}
}

func TestAConflictNamesWhoIsMissingFromItsKey(t *testing.T) {
	server := mockServer(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"id": "1", "stream": "orders", "key": "k", "state": "open", "events": [], "current": {"key": "k", "missing": ["far"]}}`)
	})
	out, _ := invoke(t, 0, "conflicts", "show", "1", "--server", server)
	mustContain(t, valueOf(out, "Missing"), "far")
}

func TestStatusListsSettlingAmongWhatWaitsWhenItHasStopped(t *testing.T) {
	s := client.Status{Members: []string{"a", "b", "c"}, Away: []string{"c"}, Alarms: []client.Alarm{{Code: string(alarm.NotSettling)}}}
	mustContain(t, awaySummary(s)[2][1], "settling")
}

func TestARegionThatStopsLogTimeIsNotShownAsIdle(t *testing.T) {
	rows := watermarkRows([]client.Watermark{{HeldBy: []string{"c"}, Members: []client.MemberWatermark{{Region: "c", Idle: true}}}})
	if state := rows[2][3]; !strings.HasPrefix(state, "silent") {
		t.Errorf("the state of c is %q", state)
	}
}

func TestAnAwayMemberStillHoldsItsRulesWhenASecondFallsSilent(t *testing.T) {
	t.Parallel()
	o := outage{t: t, Mesh: meshtest.Start(t, "a", "b", "c")}
	if _, err := o.in("a").ApplyRules(t.Context(), []byte(outageRules), client.ApplyOptions{}); err != nil {
		t.Fatal(err)
	}
	heldBy := func(s client.Status, rule string, regions ...string) bool {
		return slices.ContainsFunc(s.Watermarks, func(w client.Watermark) bool { return w.Rule == rule && slices.Equal(w.HeldBy, regions) })
	}
	o.Isolate("c")
	o.awaitStatus(func(s client.Status) bool {
		return len(s.Absences) == 1 && heldBy(s, "windows.whole", "c") && heldBy(s, "windows.prompt")
	})
	o.Isolate("b")
	o.awaitStatus(func(s client.Status) bool {
		return heldBy(s, "windows.whole", "b", "c") && heldBy(s, "windows.prompt", "b")
	})
}

func TestAnswersThatCountOnADarkRegionWarnOfIt(t *testing.T) {
	t.Parallel()
	o := outage{t: t, Mesh: meshtest.Start(t, "a", "b", "c")}
	if _, err := o.in("a").ApplyRules(t.Context(), []byte("retention: 9d"), client.ApplyOptions{}); err != nil {
		t.Fatal(err)
	}
	o.Isolate("c")
	for _, step := range []struct {
		in       string
		args     []string
		warnings int
	}{
		{"a", []string{"suspend", "b", "--dry-run"}, 1},
		{"a", []string{"suspend", "c", "--dry-run"}, 0},
		{"a", []string{"remove", "b", "--dry-run"}, 1},
		{"a", []string{"remove", "c", "--dry-run"}, 0},
		{"a", []string{"resume", "c"}, 0},
		{"a", []string{"suspend", "c"}, 0},
		{"c", []string{"resume", "c"}, 1},
	} {
		meshtest.Eventually(t, func() error {
			out, _ := invoke(t, 0, slices.Concat([]string{"region"}, step.args, []string{"--server", o.URL(step.in)})...)
			if got := strings.Count(out, "Warning:"); got != step.warnings {
				return fmt.Errorf("%v in %s gives %d warnings, want %d: %s", step.args, step.in, got, step.warnings, out)
			}
			return nil
		})
	}
}
