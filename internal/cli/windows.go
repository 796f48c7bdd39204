package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"replicator/client"
)

func newWindows() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "windows NAME",
		Short: "List the results of a window rule",
		Long: "List a window rule's results by key and then start. A result is provisional while it includes\n" +
			"events that have not settled. Times are RFC 3339, or a date for its midnight in UTC.",
		Example: "  replicator windows usage --key acme --from 2025-01-01\n  replicator windows usage --csv > usage.csv",
		Args:    cobra.ExactArgs(1),
	}
	var q client.WindowsQuery
	remote := addRemoteFlags(cmd)
	flags := cmd.Flags()
	timeout := durationFlag(10 * time.Second)
	asCSV := flags.Bool("csv", false, "print CSV: key, start, end, then the aggregates as declared")
	key := flags.StringArray("key", nil, "only keys that begin with this `part`; repeat it for further parts, or give one JSON array")
	var from, to boundFlag
	flags.Var(&from, "from", "only windows that start at this time or later")
	flags.Var(&to, "to", "only windows that start before this time")
	flags.StringVar(&q.After, "after", "", "first wait until the publish that gave this `cursor` has settled")
	flags.Var(&timeout, "timeout", "how long to wait for --after")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		q.From, q.To = time.Time(from.timeFlag), time.Time(to.timeFlag)
		switch {
		case args[0] == "":
			return usagef("the rule's name is empty; `status` lists the rules")
		case *asCSV && remote.json:
			return usagef("--csv and --json exclude each other; choose one")
		case flags.Changed("to") && !q.From.Before(q.To):
			return usagef("--to must be later than --from, since a window that starts at --to is left out")
		}
		q.Key, err = keyParts(*key)
		if err != nil {
			return err
		}
		q.Limit, q.Timeout = listPage, max(time.Duration(timeout), time.Millisecond)
		printPage := printWindowsTable
		if *asCSV {
			printPage = printWindowsCSV
		} else if remote.json {
			printPage = printWindowsJSON
		}
		return withClient(cmd, remote, func(c *client.Client) error {
			if err := listWindows(cmd, c, args[0], q, printPage); err != nil {
				return err
			}
			for _, note := range []string{from.zoneNote(cmd.Context(), c, args[0], "--from"), to.zoneNote(cmd.Context(), c, args[0], "--to")} {
				if note != "" {
					fmt.Fprintln(cmd.ErrOrStderr(), printable(note))
				}
			}
			return nil
		})
	}
	return cmd
}

// A windowsPrinter prints one page, under a header if it is the first.
type windowsPrinter func(w io.Writer, page client.Windows, first bool) error

func listWindows(cmd *cobra.Command, c *client.Client, name string, q client.WindowsQuery, printPage windowsPrinter) error {
	var last client.Windows
	var seen windowCounts
	for first := true; first || q.Page != ""; first = false {
		page, err := c.Windows(cmd.Context(), name, q)
		if err != nil {
			return err
		}
		if !first && (!slices.Equal(page.Aggregates, last.Aggregates) || !slices.Equal(page.KeyPaths, last.KeyPaths)) {
			return errors.New("the rule changed while its results were listed; run the command again")
		}
		if err := printPage(cmd.OutOrStdout(), page, first); err != nil {
			return err
		}
		seen.add(page.Results)
		last = page
		q.Page = page.Next
	}
	for _, note := range seen.notes(last) {
		fmt.Fprintln(cmd.ErrOrStderr(), printable(note))
	}
	return nil
}

// windowCounts counts the results that a reader should not take at face value.
type windowCounts struct {
	all, provisional, open, frozen, partial int
	// missing names the regions that the partial ones lack.
	missing []string
}

func (n *windowCounts) add(results []client.WindowResult) {
	for _, r := range results {
		n.all++
		if !r.Settled {
			n.provisional++
		}
		if r.State == client.WindowOpen {
			n.open++
		}
		if r.Frozen {
			n.frozen++
		}
		if len(r.Missing) > 0 {
			n.partial++
			n.missing = slices.Compact(slices.Sorted(slices.Values(append(n.missing, r.Missing...))))
		}
	}
}

func (n *windowCounts) notes(page client.Windows) (notes []string) {
	if n.all == 0 {
		notes = append(notes, "No results.")
	}
	if n.provisional > 0 {
		notes = append(notes, fmt.Sprintf("Provisional: %d of %d results include events that have not settled.", n.provisional, n.all))
	}
	away := awayMembers(page.Watermark)
	if n.partial > 0 {
		notes = append(notes, fmt.Sprintf("Missing: %d of %d results may lack events of %s, which will count when they arrive.", n.partial, n.all, strings.Join(n.missing, ", ")))
	} else if len(away) > 0 {
		notes = append(notes, fmt.Sprintf("Away: %s, whose events may still add results, or revise closed ones.", strings.Join(away, ", ")))
	}
	if len(page.WaitingFor) > 0 {
		notes = append(notes, fmt.Sprintf("Waiting for %s, whose events may still be missing.", strings.Join(page.WaitingFor, ", ")))
	}
	if n.open > 0 {
		notes = append(notes, fmt.Sprintf("Open: %d of %d results. The watermark is %s, held by %s.",
			n.open, n.all, watermarkText(page.Watermark.Watermark), cmp.Or(strings.Join(page.HeldBy, ", "), "nobody")))
		if slices.ContainsFunc(page.HeldBy, func(region string) bool { return slices.Contains(away, region) }) {
			notes = append(notes, "The rule waits for a region that is away. With `wait_for: present` it would go on.")
		} else if len(page.HeldBy) > 0 && len(page.WaitingFor) == 0 {
			notes = append(notes, "A region lets it go on with later events, or once it has had none for the rule's idle_after.")
		}
	}
	if n.frozen > 0 {
		notes = append(notes, fmt.Sprintf("Frozen: %d of %d results come from an earlier version of the rule; --json has all their values.", n.frozen, n.all))
	}
	if out := page.LeftOut; out != (client.LeftOut{}) {
		notes = append(notes, fmt.Sprintf("Left out: %d rejected and %d late, of all the rule's events. The streams sys.rejected and sys.late say why.", out.Rejected, out.Late))
	}
	if len(page.Unread) > 0 {
		notes = append(notes, fmt.Sprintf("Unread: %s. Some events have another spelling of it, and added nothing.", strings.Join(page.Unread, ", ")))
	}
	if page.NotComputedBefore != nil {
		notes = append(notes, fmt.Sprintf("Windows that start before %s were not computed, since events may have been trimmed.", timeText(*page.NotComputedBefore)))
	}
	return notes
}

func awayMembers(w client.Watermark) (regions []string) {
	for _, m := range w.Members {
		if m.Away {
			regions = append(regions, m.Region)
		}
	}
	return regions
}

func printWindowsJSON(w io.Writer, page client.Windows, _ bool) error {
	for _, r := range page.Results {
		if err := printJSON(w, r); err != nil {
			return err
		}
	}
	return nil
}

func printWindowsTable(w io.Writer, page client.Windows, first bool) error {
	var rows [][]string
	if first && (len(page.Results) > 0 || page.Next != "") {
		rows = append(rows, slices.Concat([]string{"KEY", "START", "END"}, page.Aggregates, []string{"STATE"}))
	}
	for _, r := range page.Results {
		rows = append(rows, append(resultCells(r, page.Aggregates, "-"), resultState(r)))
	}
	return printTable(w, rows)
}

// resultCells returns a result's key, start, end and aggregates.
func resultCells(r client.WindowResult, aggregates []string, absent string) []string {
	cells := []string{keyText(r.Key), timeText(r.Start), timeText(r.End)}
	for _, name := range aggregates {
		value, ok := r.Values.Get(name)
		if !ok {
			value = absent
		}
		cells = append(cells, value)
	}
	return cells
}

func resultState(r client.WindowResult) string {
	state := r.State
	if r.Revision > 0 {
		state += fmt.Sprint(", revision ", r.Revision)
	}
	if r.Frozen {
		state += ", frozen"
	}
	if !r.Settled {
		state += ", provisional"
	}
	return state + missingText(r.Missing)
}
