package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"replicator/chaos"
	"replicator/internal/base/units"
)

func newDrill() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "drill NAME",
		Short: "Rehearse an outage on a temporary mesh, and judge each promise",
		Long: "Start three regions on loopback, as far apart as São Paulo, Virginia and Frankfurt, break something\n" +
			"under load, heal it, and judge each promise by what the clients saw. The exit status is 1 if one was\n" +
			"broken. Nothing else on this machine is touched. 'replicator drill list' names the drills.",
		Args: cobra.MaximumNArgs(1),
	}
	var o chaos.DrillOptions
	flags := cmd.Flags()
	flags.Uint64Var(&o.Seed, "seed", 0, "fixes the events, the jitter and the drill's choices (default: random)")
	flags.Func("for", "keep the fault up for this `DURATION` (default: see 'drill list')", positive(&o.For, units.ParseDuration))
	flags.IntVar(&o.Kills, "kills", 0, "leader-kill: how many `NODES` to kill, of which two in three lead (default 6)")
	flags.IntVar(&o.Backlog, "backlog", 0, "storm, region-away: `EVENTS` that the absent region misses, or takes (default 150000)")
	flags.Func("limit", "storm, region-away: the `SIZE` of that backlog that a link may carry in a second (default 1MiB, 4MiB)", positive(&o.Limit, units.ParseSize))
	flags.Func("new-limit", "storm: halfway, change the limit to this `SIZE` by SIGHUP", positive(&o.NewLimit, units.ParseSize))
	flags.BoolVar(&o.Compare, "compare", false, "storm: repeat it with the limits off")
	flags.BoolVar(&o.Views, "views", false, "storm: set suspend_after, so that the others settle meanwhile")
	flags.StringVar(&o.Dir, "dir", "", "put the data under this `DIR`, which should be on a real disk (default: the temporary directory)")
	page := flags.String("report", "", "write a page with charts to this HTML `FILE`")
	asJSON := flags.Bool("json", false, "print JSON, with every sample")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if len(args) == 0 {
			return usagef("name a drill; 'replicator drill list' shows them")
		}
		o.Name = args[0]
		o.Progress = func(line string) { fmt.Fprintln(cmd.ErrOrStderr(), printable(line)) }
		if !flags.Changed("seed") {
			o.Seed = rand.Uint64N(1e9)
		}
		if flags.Changed("kills") && o.Kills == 0 {
			return usagef("--kills is 0; it must be at least 1")
		}
		if flags.Changed("backlog") && o.Backlog == 0 {
			return usagef("--backlog is 0, which leaves nothing to catch up with")
		}
		o.Executable, err = os.Executable()
		if err != nil {
			return err
		}
		if err := errors.Join(o.Check(), checkReportPath(*page)); err != nil {
			return usageError{err}
		}
		report, err := chaos.RunDrill(cmd.Context(), o)
		if err != nil {
			return err
		}
		return finishDrill(cmd.OutOrStdout(), report, *asJSON, *page)
	}
	cmd.AddCommand(newDrillList(), newDrillJanitor())
	return cmd
}

func positive[T int64 | time.Duration](into *T, parse func(string) (T, error)) func(string) error {
	return func(text string) (err error) {
		*into, err = parse(text)
		if err == nil && *into <= 0 {
			return errors.New("it must be more than 0")
		}
		return err
	}
}

// checkReportPath finds a mistyped path before the drill has taken its time.
func checkReportPath(path string) error {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return fmt.Errorf("--report: %s is a directory; name a file, such as drill.html", path)
	}
	if info, err := os.Stat(filepath.Dir(path)); err != nil || !info.IsDir() {
		return fmt.Errorf("--report: there is no directory %s; make it first", filepath.Dir(path))
	}
	return nil
}

// finishDrill prints the report, and fails if a promise was broken.
func finishDrill(out io.Writer, report *chaos.Report, asJSON bool, page string) error {
	var errs []error
	if broken := report.Broken(); len(broken) > 0 {
		errs = append(errs, fmt.Errorf("%s with --seed %d found broken: %s", report.Drill, report.Seed, strings.Join(broken, ", ")))
	}
	if page != "" {
		var text bytes.Buffer
		errs = append(errs, report.WriteHTML(&text), os.WriteFile(page, text.Bytes(), 0o644))
	}
	if asJSON {
		return errors.Join(append(errs, printJSON(out, report))...)
	}
	errs = append(errs, printTable(out, report.FigureTable()))
	for r, heading := report, "\n"; r != nil; r, heading = r.Comparison, "\nWith the limits off:\n" {
		fmt.Fprint(out, heading)
		errs = append(errs, printTable(out, verdictTable(r)))
	}
	return errors.Join(errs...)
}

// verdictTable returns a header, and a row for each detail of each promise.
func verdictTable(r *chaos.Report) [][]string {
	rows := [][]string{{"PROMISE", "VERDICT", "EVIDENCE"}}
	for _, v := range r.Verdicts {
		promise, word := v.Promise, string(v.Outcome)
		if v.Outcome == chaos.Broken {
			word = "BROKEN"
		}
		for _, detail := range v.Details {
			rows = append(rows, []string{promise, word, detail})
			promise, word = "", ""
		}
	}
	return rows
}

func newDrillList() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "Name the drills", Args: cobra.NoArgs}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		rows, objects := [][]string{{"DRILL", "FOR", "WHAT HAPPENS"}}, []map[string]string{}
		for _, d := range chaos.Drills() {
			length := units.FormatDuration(d.For)
			rows = append(rows, []string{d.Name, length, d.Summary})
			objects = append(objects, map[string]string{"name": d.Name, "for": length, "summary": d.Summary})
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), map[string]any{"drills": objects})
		}
		return printTable(cmd.OutOrStdout(), rows)
	}
	return cmd
}
