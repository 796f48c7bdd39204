package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"replicator/client"
)

func newTrace() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "trace STREAM ID",
		Short: "Show an event's way through the regions, and what it caused",
		Long: "Show where an event was accepted, its twins, which regions hold it, whether it has settled,\n" +
			"the windows, joins, conflicts and sagas that it touched, what caused it and what it caused.\n" +
			"An id that is not a UUID names an event only together with its source. Without --source,\n" +
			"the region searches, and says if several sources have the id.",
		Example: "  replicator trace orders 0b5f2c1e-7c1d-4a57-9a53-2f0e6d1c8b44\n  replicator trace orders 1042 --source shop --json",
		Args:    cobra.ExactArgs(2),
	}
	var q client.TraceQuery
	remote := addRemoteFlags(cmd)
	flags := cmd.Flags()
	timeout := durationFlag(10 * time.Second)
	flags.StringVar(&q.Source, "source", "", "the event's `source` attribute")
	flags.Var((*timeFlag)(&q.Stamp), "stamp", "the stamp attribute of a derived event that is not among its stream's newest")
	flags.StringVar(&q.After, "after", "", "first wait until the publish that gave this `cursor` has settled")
	flags.Var(&timeout, "timeout", "how long to wait for --after")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if args[0] == "" || args[1] == "" {
			return usagef("the stream or the id is empty; `tail STREAM` shows the events with their ids")
		}
		q.ID, q.Timeout = args[1], max(time.Duration(timeout), time.Millisecond)
		return withClient(cmd, remote, func(c *client.Client) error {
			t, err := c.Trace(cmd.Context(), args[0], q)
			if err != nil {
				return err
			}
			if remote.json {
				return printJSON(cmd.OutOrStdout(), t)
			}
			return printTrace(cmd.OutOrStdout(), t)
		})
	}
	return cmd
}

func printTrace(w io.Writer, t client.Trace) error {
	if err := printTable(w, traceSummary(t)); err != nil {
		return err
	}
	for _, rows := range [][][]string{
		rowsOf(t.Copies, traceCopyRow, "ORIGIN", "NUMBER", "STAMP", "COPY"),
		rowsOf(t.Windows, traceWindowRow, "WINDOW", "KEY", "START", "OUTCOME", "DETAIL"),
		rowsOf(t.Joins, traceJoinRow, "JOIN", "SIDE", "OUTCOME", "PARTNERS", "REASON"),
		rowsOf(t.Conflicts, traceConflictRow, "CONFLICT", "KEY", "OUTCOME", "REASON", "AGAINST", "COMPENSATION"),
		rowsOf(t.Sagas, traceSagaRow, "SAGA", "ID", "ROLE", "STEP", "STATE NOW", "REASON"),
		rowsOf(t.Causes, traceLinkRow, "CAUSED BY", "STREAM", "ID"),
		rowsOf(t.Effects, traceLinkRow, "CAUSED", "STREAM", "ID"),
		rowsOf(t.Notes, func(note string) []string { return []string{note} }, "NOTES"),
	} {
		if len(rows) == 1 {
			continue
		}
		fmt.Fprintln(w)
		if err := printTable(w, rows); err != nil {
			return err
		}
	}
	return nil
}

func rowsOf[T any](items []T, row func(T) []string, header ...string) [][]string {
	rows := [][]string{header}
	for _, item := range items {
		cells := row(item)
		for i := range cells {
			cells[i] = cmp.Or(cells[i], "-")
		}
		rows = append(rows, cells)
	}
	return rows
}

func traceSummary(t client.Trace) [][]string {
	var holding, others []string
	for _, r := range t.Regions {
		name := r.Region
		if r.Away {
			name += " (away)"
		}
		if r.Holds {
			holding = append(holding, name)
		} else {
			others = append(others, name)
		}
	}
	held := strings.Join(holding, ", ")
	if t.Derived {
		held += "; it is derived, so every region computes it for itself"
	} else if len(others) > 0 {
		held += "; not confirmed by " + strings.Join(others, ", ")
	}
	settled := "yes"
	if !t.Settled {
		settled = "no, " + t.Region + " waits for " + cmp.Or(strings.Join(t.WaitingFor, ", "), "its fold")
	} else if t.SettledLate != nil {
		settled = "yes, late: at " + timeText(*t.SettledLate) + ", after what had settled without it"
	}
	return slices.DeleteFunc([][]string{
		{"Event:", t.ID}, {"Stream:", t.Stream}, {"Source:", t.Source},
		{"Type:", attributeOf(t.Event, "type")}, {"Subject:", attributeOf(t.Event, "subject")}, {"Time:", attributeOf(t.Event, "time")},
		{"Held by:", held}, {"Settled:", settled},
	}, func(row []string) bool { return row[1] == "" })
}

func traceCopyRow(c client.TraceCopy) []string {
	what := "twin, with the same content"
	switch {
	case c.Counts && c.Settled:
		what = "counts"
	case c.Counts:
		what = "counts, unless an earlier twin arrives"
	case c.Trimmed:
		what = "twin, trimmed"
	case c.Differs:
		what = "twin, with OTHER content"
	}
	return []string{c.Origin, strconv.FormatUint(c.Seq, 10), timeText(c.Stamp), what}
}

func traceWindowRow(w client.TraceWindow) []string {
	row := []string{w.Name, "", "", w.Outcome, w.Reason}
	if w.Key != nil {
		row[1] = keyText(w.Key)
	}
	if w.Start != nil {
		row[2] = timeText(*w.Start)
	}
	if w.Result != nil {
		row[4] = string(w.Result.Values) + ", " + resultState(*w.Result)
	}
	return row
}

func traceJoinRow(j client.TraceJoin) []string {
	return []string{j.Name, j.Side, j.Outcome, linkIDs(j.Partners), j.Reason}
}

func traceConflictRow(c client.TraceConflict) []string {
	row := []string{c.ID, c.Key, c.Outcome, c.Reason, linkIDs(c.Others), ""}
	if c.CrossedBy != "" {
		row[2] += ", then crossed in " + c.CrossedBy
	}
	if c.Compensation != nil {
		row[5] = c.Compensation.Type
	}
	return row
}

func traceSagaRow(s client.TraceSaga) []string {
	return []string{s.Saga, s.ID, s.Role, s.Step, s.State, s.Reason}
}

func traceLinkRow(l client.TraceLink) []string { return []string{l.Type, l.Stream, l.ID} }

func linkIDs(links []client.TraceLink) string {
	var ids []string
	for _, l := range links {
		ids = append(ids, l.ID)
	}
	return strings.Join(ids, ", ")
}
