package rules

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"replicator/internal/base/yamlfile"
	"replicator/internal/event"
	"replicator/saga"
)

const (
	maxSteps       = 16
	maxRetries     = 20
	defaultTimeout = 30 * time.Second
)

// choice is a setting with two words, of which the first is the default.
type choice struct{ usual, other string }

var (
	undoWords      = choice{"in-order", "parallel"}
	lateAbortWords = choice{"report", "compensate"}
)

func (c choice) parse(text string) (isOther bool, err error) {
	if text != c.usual && text != c.other {
		return false, fmt.Errorf("%.40q is neither %s nor %s", text, c.usual, c.other)
	}
	return text == c.other, nil
}

// word leaves out the default, which the first release's documents lack.
func (c choice) word(isOther bool) string {
	if isOther {
		return c.other
	}
	return ""
}

func parseSaga(n *yamlfile.Node, members []string) (*saga.Rule, error) {
	r := &saga.Rule{}
	err := n.Decode(yamlfile.Fields{
		"start": func(n *yamlfile.Node) error {
			return n.Decode(yamlfile.Fields{"stream": yamlfile.Into(&r.Stream, parseInputStream), "type": yamlfile.Into(&r.Type, event.ParseType)}, "stream", "type")
		},
		"abort_on":   intoTypeSet(&r.AbortOn),
		"undo":       yamlfile.Into(&r.ParallelUndo, undoWords.parse),
		"late_abort": yamlfile.Into(&r.CompensateLateAbort, lateAbortWords.parse),
		"steps":      func(*yamlfile.Node) error { return nil }, // read below, once the start is known
	}, "start", "steps")
	if err != nil {
		return nil, err
	}
	if slices.Contains(r.AbortOn, r.Type) {
		return nil, n.At("abort_on").Errorf("%q starts the saga, so it cannot abort it too", r.Type)
	}
	steps := n.At("steps")
	if count := len(steps.Items()); count == 0 || count > maxSteps {
		return nil, steps.Errorf("there are %d steps; give from 1 to %d", count, maxSteps)
	}
	for _, item := range steps.Items() {
		step, err := parseStep(item, members)
		if err == nil {
			err = checkStep(item, r, step)
		}
		if err != nil {
			return nil, err
		}
		r.Steps = append(r.Steps, step)
	}
	return r, nil
}

func parseStep(n *yamlfile.Node, members []string) (saga.Step, error) {
	s := saga.Step{Timeout: defaultTimeout}
	err := n.Decode(yamlfile.Fields{
		"name":         yamlfile.Into(&s.Name, func(name string) (string, error) { return name, event.CheckName("step", name) }),
		"stream":       yamlfile.Into(&s.Stream, parseInputStream),
		"command":      yamlfile.Into(&s.Command, parseCommand),
		"compensation": yamlfile.Into(&s.Compensation, parseCommand),
		"region":       yamlfile.Into(&s.Region, member(members)),
		"timeout":      yamlfile.Into(&s.Timeout, span(10*time.Millisecond)),
		"retries":      yamlfile.Into(&s.Retries, parseRetries),
		"claim":        yamlfile.Into(&s.Claim, parseCommand),
	}, "name", "stream", "command")
	return s, err
}

func parseCommand(text string) (string, error) {
	if strings.HasSuffix(text, ".done") || strings.HasSuffix(text, ".failed") {
		return "", fmt.Errorf("%.80q would be taken for a worker's answer; choose a type that does not end in .done or .failed", text)
	}
	return event.ParseType(text)
}

func parseRetries(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 || n > maxRetries {
		return 0, fmt.Errorf("%.40q is not a whole number from 0 to %d", text, maxRetries)
	}
	return n, nil
}

func checkStep(n *yamlfile.Node, r *saga.Rule, s saga.Step) error {
	if slices.ContainsFunc(r.Steps, func(o saga.Step) bool { return o.Name == s.Name }) {
		return n.At("name").Errorf("an earlier step is named %q too; rename one", s.Name)
	}
	if s.Compensation == s.Command {
		return n.At("compensation").Errorf("it is the command's own type, so a worker could not tell them apart; choose another")
	}
	for _, sent := range []string{s.Command, s.Compensation} {
		if s.Stream == r.Stream && (sent == r.Type || slices.Contains(r.AbortOn, sent)) {
			return n.Errorf("sending %q to %s would start or abort this same saga; choose another type or stream", sent, s.Stream)
		}
	}
	return nil
}

type sagaDocument struct {
	Start struct {
		Stream string `json:"stream"`
		Type   string `json:"type"`
	} `json:"start"`
	AbortOn   []string       `json:"abort_on,omitempty"`
	Undo      string         `json:"undo,omitempty"`
	LateAbort string         `json:"late_abort,omitempty"`
	Steps     []stepDocument `json:"steps"`
}

type stepDocument struct {
	Name         string   `json:"name"`
	Stream       string   `json:"stream"`
	Command      string   `json:"command"`
	Compensation string   `json:"compensation,omitempty"`
	Region       string   `json:"region,omitempty"`
	Timeout      duration `json:"timeout"`
	Retries      int      `json:"retries"`
	Claim        string   `json:"claim,omitempty"`
}

func documentOfSaga(r *saga.Rule) (doc sagaDocument) {
	if r == nil {
		return doc
	}
	doc.Start.Stream, doc.Start.Type, doc.AbortOn = r.Stream, r.Type, r.AbortOn
	doc.Undo, doc.LateAbort = undoWords.word(r.ParallelUndo), lateAbortWords.word(r.CompensateLateAbort)
	for _, s := range r.Steps {
		doc.Steps = append(doc.Steps, stepDocument{s.Name, s.Stream, s.Command, s.Compensation, s.Region, duration(s.Timeout), s.Retries, s.Claim})
	}
	return doc
}

func (doc sagaDocument) load() *saga.Rule {
	r := &saga.Rule{Stream: doc.Start.Stream, Type: doc.Start.Type, AbortOn: doc.AbortOn}
	r.ParallelUndo, r.CompensateLateAbort = doc.Undo == undoWords.other, doc.LateAbort == lateAbortWords.other
	for _, s := range doc.Steps {
		r.Steps = append(r.Steps, saga.Step{
			Name: s.Name, Stream: s.Stream, Command: s.Command, Compensation: s.Compensation, Region: s.Region, Timeout: time.Duration(s.Timeout), Retries: s.Retries,
			Claim: s.Claim,
		})
	}
	return r
}

func (d *difference) saga(path string, old, next *saga.Rule) {
	a, b, before := documentOfSaga(old), documentOfSaga(next), len(d.changes)
	d.setting(path+".start.stream", a.Start.Stream, b.Start.Stream)
	d.setting(path+".start.type", a.Start.Type, b.Start.Type)
	d.setting(path+".abort_on", list(a.AbortOn), list(b.AbortOn))
	d.setting(path+".undo", a.Undo, b.Undo)
	d.setting(path+".late_abort", a.LateAbort, b.LateAbort)
	step := func(steps []stepDocument, i int) string {
		if i >= len(steps) {
			return ""
		}
		return string(encode(steps[i]))
	}
	for i := range max(len(a.Steps), len(b.Steps)) {
		d.setting(fmt.Sprintf("%s.steps[%d]", path, i), step(a.Steps, i), step(b.Steps, i))
	}
	if old != nil && len(d.changes) > before {
		d.warn(path, "instances that have started keep the rule that they started under, so keep its workers running")
	}
}
