// Package chaos rehearses outages on real processes, and judges the
// replicator's promises by what their clients saw. A drill touches nothing that
// it did not start.
package chaos

import (
	"context"
	"io"

	"replicator/chaos/internal/drill"
	"replicator/chaos/internal/fleet"
	"replicator/chaos/internal/report"
)

type (
	// Drill names and describes one rehearsal.
	Drill = drill.Drill
	// Options chooses a drill and its settings.
	Options = drill.Options
	// Report is the outcome of a drill.
	Report = report.Report
)

// Drills lists what Run can do.
func Drills() []Drill { return drill.All() }

// Run runs a drill. A broken promise is in the report; an error means that the drill could not be carried out.
func Run(ctx context.Context, o Options) (*Report, error) { return drill.Run(ctx, o) }

// Janitor is what Options.Executable must do for "drill janitor --dir=PARENT":
// it keeps a drill's directory until its input ends.
func Janitor(parent string, in io.Reader, out io.Writer) error { return fleet.Janitor(parent, in, out) }
