package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
)

// protocolFaults are hunted by the search of views, and not by the simulator. They name no promise.
var protocolFaults = []fault{
	{name: "anchors-after-a-promise", edits: []edit{
		{"internal/mesh/views/order.go", "case p.hasVoted():\n\t\treturn p.voted", "case false:\n\t\treturn p.voted"},
	}},
	{name: "half-is-a-quorum", edits: []edit{
		{"internal/mesh/views/vote.go", "len(ms.All)/2 + 1", "len(ms.All) / 2"},
	}},
	{name: "no-boundary", edits: []edit{
		{"internal/mesh/views/vote.go", "Boundary: held, ", ""},
	}},
	{name: "accept-any-ballot", edits: []edit{
		{"internal/mesh/views/vote.go", "p.ballot.Compare(own.promised) >= 0 && ", ""},
	}},
	{name: "forget-what-was-accepted", edits: []edit{
		{"internal/mesh/views/vote.go", "next = earlier.Next", ""},
	}},
	{name: "late-batch-unconfirmed", edits: []edit{
		{"internal/mesh/views/order.go", "b.Kind == batch.Tick, held", "b.Kind == batch.Tick || b.Last() != first.Dot, held"},
	}},
	{name: "excuse-a-lost-voter", edits: []edit{
		{"internal/mesh/views/order.go", "return t.partOf(m).hasVoted() }", "return false }"},
	}},
	{name: "excuse-too-many", edits: []edit{
		{"internal/mesh/views/order.go", " && ms.CanSpare(t.Away) {", " {"},
	}},
	{name: "forced-survivors-need-no-unanimity", edits: []edit{
		{"internal/mesh/views/vote.go", "return survivors, len(survivors)", "return survivors, 1"},
	}},
}

// searchWith returns the first line of what the search says of a fault.
func searchWith(ctx context.Context, root, dir string, f fault) (string, error) {
	program, err := build(ctx, root, dir, "search", "search", f.edits)
	if err != nil {
		return "", err
	}
	var complaint strings.Builder
	cmd := exec.CommandContext(ctx, program, "--deeper=-2")
	cmd.Stderr = &complaint
	err = cmd.Run()
	if err == nil {
		return "", errors.New("it survived: every history holds")
	}
	finding, named := strings.CutPrefix(complaint.String(), "search: ")
	if !named {
		return "", fmt.Errorf("the search named no history: %w\n%s", err, complaint.String())
	}
	finding, _, _ = strings.Cut(finding, "\n")
	return "the search breaks in " + finding, nil
}
