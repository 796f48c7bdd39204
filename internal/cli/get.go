package cli

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"replicator/client"
	"replicator/internal/event"
)

func newGet() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "get STREAM [KEY]",
		Short:   "Read a key of a keyed stream, or list its keys",
		Long:    "Print a key's value and the write that it comes from. Exit with 1 if the key is absent or deleted.\nWithout a key, list the stream's keys in byte order.",
		Example: "  replicator get orders o-42 --settled\n  replicator get orders --prefix o-4",
		Args:    cobra.RangeArgs(1, 2),
	}
	remote := addRemoteFlags(cmd)
	flags := cmd.Flags()
	timeout := durationFlag(10 * time.Second)
	settled := flags.Bool("settled", false, "wait until no conflict can overturn the key's value, but for the writes of a region that is shown as missing")
	after := flags.String("after", "", "first wait for the publish that gave this `cursor`")
	flags.Var(&timeout, "timeout", "how long a key's read waits for --settled and --after")
	prefix := flags.String("prefix", "", "list only the keys that start with this")
	limit := flags.Int("limit", 0, "list at most this many keys")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch listing := len(args) == 1; {
		case listing && (*settled || flags.Changed("timeout")):
			return usagef("--settled and --timeout are for reading one key; name it")
		case !listing && (flags.Changed("prefix") || flags.Changed("limit")):
			return usagef("--prefix and --limit are for listing keys; leave out the key")
		case !listing && args[1] == "":
			return usagef("the key is empty; name one, or leave it out to list the keys")
		case *limit < 0:
			return usagef("--limit is %d; it cannot be negative", *limit)
		}
		return withClient(cmd, remote, func(c *client.Client) error {
			if len(args) == 1 {
				return listKeys(cmd, c, args[0], client.KeysQuery{Prefix: *prefix, After: *after}, *limit, remote.json)
			}
			q := client.KeyQuery{Settled: *settled, After: *after, Timeout: max(time.Duration(timeout), time.Millisecond)}
			key, err := c.Key(cmd.Context(), args[0], args[1], q)
			if err != nil {
				return err
			}
			if remote.json {
				return printJSON(cmd.OutOrStdout(), key)
			}
			return printKey(cmd.OutOrStdout(), key)
		})
	}
	return cmd
}

func printKey(w io.Writer, key client.Key) error {
	rows := [][]string{
		{"Key:", key.Key},
		{"Value:", string(key.Value)},
		{"State:", stateOf(key)},
		{"Write:", describeWrite(key.Event)},
		{"ETag:", key.ETag},
	}
	for _, sibling := range key.Siblings {
		rows = append(rows, []string{"Sibling:", describeWrite(sibling) + ": " + string(event.View(sibling).Data())})
	}
	return printTable(w, rows)
}

func listKeys(cmd *cobra.Command, c *client.Client, stream string, q client.KeysQuery, limit int, asJSON bool) error {
	l := listing[client.Key]{
		header: []string{"KEY", "STATE", "TYPE", "VALUE"},
		none:   "No keys.",
		row: func(key client.Key) []string {
			return []string{key.Key, stateOf(key), attributeOf(key.Event, "type"), string(key.Value)}
		},
		page: func(ctx context.Context, page string, limit int) ([]client.Key, string, error) {
			q.Page, q.Limit = page, limit
			keys, err := c.Keys(ctx, stream, q)
			return keys.Keys, keys.Next, err
		},
	}
	return l.print(cmd, limit, asJSON)
}

func stateOf(key client.Key) string {
	state := "provisional"
	if key.Settled {
		state = "settled"
	}
	if len(key.Siblings) > 0 {
		state += ", in conflict"
	}
	return state + missingText(key.Missing)
}

// missingText ends a state with the regions whose late events could still change it.
func missingText(regions []string) string {
	if len(regions) == 0 {
		return ""
	}
	return ", missing " + strings.Join(regions, " and ")
}

func describeWrite(e []byte) string {
	return fmt.Sprintf("%s %s, from %s at %s", attributeOf(e, "type"), attributeOf(e, "id"), attributeOf(e, "originregion"), attributeOf(e, "stamp"))
}
