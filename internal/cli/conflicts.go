package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"replicator/client"
	"replicator/internal/event"
)

func newConflicts() *cobra.Command {
	return group("conflicts", "Review and resolve conflicting writes", newConflictsList(), newConflictsShow(), newConflictsResolve())
}

func newConflictsList() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List conflicts, oldest first", Args: cobra.NoArgs}
	remote := addRemoteFlags(cmd)
	flags := cmd.Flags()
	state := flags.String("state", "open", "open or resolved")
	stream := flags.String("stream", "", "only this stream's conflicts")
	limit := flags.Int("limit", 0, "list at most this many")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		switch {
		case *state != "open" && *state != "resolved":
			return usagef("--state is %q; it must be open or resolved", *state)
		case *limit < 0:
			return usagef("--limit is %d; it cannot be negative", *limit)
		}
		return withClient(cmd, remote, func(c *client.Client) error {
			return listing[client.Conflict]{
				header: []string{"ID", "STREAM", "KEY", "SINCE", "WRITES", "OUTCOME"},
				none:   "No " + *state + " conflicts.",
				row:    conflictRow,
				page: func(ctx context.Context, page string, limit int) ([]client.Conflict, string, error) {
					got, err := c.Conflicts(ctx, client.ConflictsQuery{Resolved: *state == "resolved", Stream: *stream, Page: page, Limit: limit})
					return got.Conflicts, got.Next, err
				},
			}.print(cmd, *limit, remote.json)
		})
	}
	return cmd
}

func conflictRow(c client.Conflict) []string {
	var writes []string
	for _, e := range c.Events {
		writes = append(writes, attributeOf(e, "type")+" in "+attributeOf(e, "originregion"))
	}
	return []string{c.ID, c.Stream, c.Key, c.Since.UTC().Format(time.RFC3339), strings.Join(writes, ", "), outcomeOf(c)}
}

func outcomeOf(c client.Conflict) string {
	if c.Pending {
		return "decided, waits for " + cmp.Or(strings.Join(c.WaitingFor, ", "), "settling")
	}
	if len(c.Winner) == 0 {
		return c.State
	}
	if c.ResolvedBy != "" {
		c.Reason += " of " + c.ResolvedBy
	}
	outcome := fmt.Sprintf("%s won by %s", attributeOf(c.Winner, "id"), c.Reason)
	if c.CrossedBy != "" {
		outcome += ", then crossed in conflict " + c.CrossedBy
	}
	return outcome
}

func newConflictsShow() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show (ID | STREAM KEY)",
		Short: "Show a conflict's writes side by side",
		Long:  "Show a conflict's writes side by side. A * marks each field in which they differ. Long values are cut; --json has them whole.",
		Args:  namesConflict,
	}
	remote := addRemoteFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return withClient(cmd, remote, func(c *client.Client) error {
			id, err := conflictID(cmd.Context(), c, args)
			if err != nil {
				return err
			}
			conflict, err := c.Conflict(cmd.Context(), id)
			if err != nil {
				return err
			}
			if remote.json {
				return printJSON(cmd.OutOrStdout(), conflict)
			}
			return printConflict(cmd.OutOrStdout(), conflict)
		})
	}
	return cmd
}

func newConflictsResolve() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "resolve (ID | STREAM KEY) (--choose EVENT-ID | --data JSON | --data-file FILE)",
		Short:   "Decide an open conflict",
		Example: "  replicator conflicts resolve ID --choose edit-17 --seen edit-17 --seen edit-18\n  replicator conflicts resolve customers ada --data '{\"phone\": \"555 0100\"}'",
		Args:    namesConflict,
	}
	remote := addRemoteFlags(cmd)
	flags := cmd.Flags()
	choose := flags.String("choose", "", "the `id` of the event that wins")
	source := flags.String("source", "", "with --choose: the event's `source`, if several have that id")
	data := flags.String("data", "", "a new value, in `JSON`, that beats all the events")
	file := flags.String("data-file", "", "read the new value from this `file`, or - for standard input")
	seen := flags.StringArray("seen", nil, "the `id` of an event that you reviewed, once for each; refuses the decision if the conflict has any other")
	cmd.MarkFlagsOneRequired("choose", "data", "data-file")
	cmd.MarkFlagsMutuallyExclusive("choose", "data", "data-file")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		decision := client.Resolution{Choose: *choose, Source: *source, Seen: *seen}
		switch {
		case slices.Contains(*seen, ""):
			return usagef("--seen is empty; `conflicts show` gives the id of each event")
		case flags.Changed("source") && !flags.Changed("choose"):
			return usagef("--source goes with --choose; leave it out")
		case flags.Changed("data-file"):
			decision.Data, err = readValue(cmd.InOrStdin(), *file)
			if err != nil {
				return err
			}
		case flags.Changed("data"):
			if err := json.Unmarshal([]byte(*data), &decision.Data); err != nil {
				return usagef("--data is not JSON: %v; put it in single quotes, or use --data-file", err)
			}
		case *choose == "":
			return usagef("--choose is empty; `conflicts show` gives the id of each event")
		}
		return withClient(cmd, remote, func(c *client.Client) error {
			id, err := conflictID(cmd.Context(), c, args)
			if err != nil {
				return err
			}
			resolved, err := c.Resolve(cmd.Context(), id, decision)
			switch {
			case err != nil:
			case remote.json:
				err = printJSON(cmd.OutOrStdout(), resolved)
			case resolved.Settled:
				_, err = fmt.Fprintln(cmd.OutOrStdout(), "The decision has settled.")
			default:
				_, err = fmt.Fprintln(cmd.OutOrStdout(), "The decision is stored, and settles once every present region has it.")
			}
			return err
		})
	}
	return cmd
}

func readValue(in io.Reader, name string) (value json.RawMessage, err error) {
	if name != "-" {
		f, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		defer f.Close()
		in = f
	}
	text, err := io.ReadAll(io.LimitReader(in, event.MaxSize+1))
	if err != nil {
		return nil, err
	}
	if len(text) > event.MaxSize {
		return nil, fmt.Errorf("%s is larger than %d MiB, which is the limit of an event", name, event.MaxSize>>20)
	}
	if err := json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), &value); err != nil {
		return nil, fmt.Errorf("%s is not one JSON value in UTF-8: %w", name, err)
	}
	return value, nil
}
