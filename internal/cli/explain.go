package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"replicator/client"
	"replicator/internal/event"
)

// explainPage is the largest page that a region allows. The region adds up all the events for each page, so fewer pages are faster.
const explainPage = 10_000

func newExplain() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain NAME KEY START",
		Short: "List the events behind one window result, and add them up again",
		Long: "List the settled events behind the result that `windows NAME` shows with this key and start.\n" +
			"Give a key of several parts as several arguments, or as one JSON array.\n" +
			"For a calendar rule, START may be the local date on which the window starts.\n" +
			"Exit with 1 if the events do not add up to the result although none was trimmed.",
		Example: "  replicator explain usage acme 2025-01-31T12:00:00Z\n  replicator explain meters acme storage 2025-01-01T03:00:00Z --limit 10",
		Args:    cobra.MinimumNArgs(3),
	}
	var q client.ExplainQuery
	remote := addRemoteFlags(cmd)
	flags := cmd.Flags()
	timeout := durationFlag(10 * time.Second)
	limit := flags.Int("limit", 0, "list at most this many events; all are still added up")
	flags.StringVar(&q.After, "after", "", "first wait until the publish that gave this `cursor` has settled")
	flags.Var(&timeout, "timeout", "how long to wait for --after")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		var start boundFlag
		text := args[len(args)-1]
		switch err := start.Set(text); {
		case err != nil:
			return usagef("the start %q is %w", text, err)
		case args[0] == "":
			return usagef("the rule's name is empty; `status` lists the rules")
		case *limit < 0:
			return usagef("--limit is %d; it cannot be negative", *limit)
		}
		q.Key, err = keyParts(args[1 : len(args)-1])
		if err != nil {
			return err
		}
		q.Start, q.Timeout = time.Time(start.timeFlag), max(time.Duration(timeout), time.Millisecond)
		var p explanationPrinter = explanationTable{cmd.OutOrStdout()}
		if remote.json {
			p = explanationJSON{cmd.OutOrStdout()}
		}
		return withClient(cmd, remote, func(c *client.Client) error {
			err := explain(cmd, c, args[0], q, *limit, p)
			if refusal, ok := errors.AsType[*client.Error](err); !ok || refusal.Status != http.StatusNotFound {
				return err
			}
			local, ok := start.localStart(cmd.Context(), c, args[0])
			if !ok || local.Equal(q.Start) {
				return err
			}
			q.Start = local.UTC()
			return explain(cmd, c, args[0], q, *limit, p)
		})
	}
	return cmd
}

// An explanationPrinter prints the events page by page, and then what the last page says of them all.
type explanationPrinter interface {
	events(page []json.RawMessage, printed int) error
	summary(e client.Explanation, printed int) error
}

func explain(cmd *cobra.Command, c *client.Client, name string, q client.ExplainQuery, limit int, p explanationPrinter) (err error) {
	var e client.Explanation
	printed := 0
	for more := true; more; more = q.Page != "" && (limit == 0 || printed < limit) {
		q.Limit = min(explainPage, cmp.Or(max(0, limit-printed), explainPage))
		e, err = c.Explain(cmd.Context(), name, q)
		if err != nil {
			return err
		}
		if err := p.events(e.Events, printed); err != nil {
			return err
		}
		printed += len(e.Events)
		q.Page = e.Next
	}
	if err := p.summary(e, printed); err != nil {
		return err
	}
	// A frozen result was computed by an earlier version of the rule, so it need not match.
	if !e.Matches && !e.Trimmed && !e.Result.Frozen {
		return fmt.Errorf("the events add up to %s, but the result is %s, and none was trimmed; compare the regions with `verify`", e.Sum, e.Result.Values)
	}
	return nil
}

type explanationTable struct{ w io.Writer }

func (t explanationTable) events(page []json.RawMessage, printed int) error {
	var rows [][]string
	if printed == 0 && len(page) > 0 {
		rows = append(rows, []string{"TIME", "ORIGIN", "TYPE", "ID", "DATA"})
	}
	for _, e := range page {
		rows = append(rows, []string{attributeOf(e, "time"), attributeOf(e, "originregion"), attributeOf(e, "type"), attributeOf(e, "id"), string(event.View(e).Data())})
	}
	return printTable(t.w, rows)
}

func (t explanationTable) summary(e client.Explanation, printed int) error {
	var origins []string
	for _, region := range slices.Sorted(maps.Keys(e.Origins)) {
		origins = append(origins, fmt.Sprintf("%d from %s", e.Origins[region], region))
	}
	if printed > 0 {
		fmt.Fprintln(t.w)
	}
	return printTable(t.w, [][]string{
		{"Key:", keyText(e.Result.Key)},
		{"Window:", timeText(e.Result.Start) + " to " + timeText(e.Result.End)},
		{"State:", resultState(e.Result)},
		{"Events:", fmt.Sprintf("%d counted, %d found, %d listed", e.Counted, e.Found, printed)},
		{"Origins:", cmp.Or(strings.Join(origins, ", "), "none")},
		{"Result:", string(e.Result.Values)},
		{"Added up:", string(e.Sum)},
		{"Check:", verdictOn(e)},
	})
}

func verdictOn(e client.Explanation) string {
	switch {
	case e.Trimmed:
		return "some events have been trimmed, so the result cannot be checked"
	case e.Matches:
		return "the events add up to the result"
	case e.Result.Frozen:
		return "an earlier version of the rule computed the result, so it cannot be checked"
	}
	return "the events DO NOT add up to the result"
}

// explanationJSON prints one object, without holding all its events.
type explanationJSON struct{ w io.Writer }

func (j explanationJSON) events(page []json.RawMessage, printed int) error {
	for i, e := range page {
		before := ","
		if printed+i == 0 {
			before = `{"events":[`
		}
		fmt.Fprint(j.w, before)
		if err := printJSON(j.w, e); err != nil {
			return err
		}
	}
	return nil
}

func (j explanationJSON) summary(e client.Explanation, printed int) error {
	e.Events = e.Events[:0]
	if printed == 0 {
		return printJSON(j.w, e)
	}
	var rest strings.Builder
	if err := printJSON(&rest, struct {
		client.Explanation
		Events []json.RawMessage `json:"events,omitempty"` // hides the embedded field
	}{Explanation: e}); err != nil {
		return err
	}
	_, err := fmt.Fprint(j.w, "],", strings.TrimPrefix(rest.String(), "{"))
	return err
}
