package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"replicator/client"
)

const (
	tailPage    = 1000
	tailColumns = "%-30s  %-14s  %-20s  %-16s  %s\n"
	// commitGrace is the time allowed for storing a printed page's cursor, even after an interrupt.
	commitGrace = 5 * time.Second
)

type tailer struct {
	client *client.Client
	stream string
	query  client.Query
	follow bool
	limit  int
	json   bool
}

func newTail() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tail STREAM",
		Short: "Print a stream's events, and follow it",
		Long:  "Print a stream from its oldest retained event, and follow it through outages and from server to server.",
		Args:  cobra.ExactArgs(1),
	}
	var t tailer
	remote := addRemoteFlags(cmd)
	flags := cmd.Flags()
	order := flags.String("order", "live", "live or settled")
	scope := flags.String("scope", "all", "all, or home for only the events whose home is the region")
	flags.StringVar(&t.query.HomeOf, "home", "", "with --scope home, only what was inherited from this removed `REGION`")
	flags.StringVar(&t.query.Cursor, "cursor", "", "start after this cursor")
	flags.StringVar(&t.query.Consumer, "consumer", "", "start at this consumer's cursor, and move it as events are printed")
	flags.StringSliceVar(&t.query.Types, "types", nil, "only events of these types")
	flags.StringVar(&t.query.Shard, "shard", "", "only part `I/N` of the stream, by subject")
	flags.BoolVarP(&t.follow, "follow", "f", true, "wait for new events; --follow=false stops at the end")
	flags.IntVar(&t.limit, "limit", 0, "stop after this many events")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		switch {
		case *order != "live" && *order != "settled":
			return usagef("--order is %q; it must be live or settled", *order)
		case *scope != "all" && *scope != "home":
			return usagef("--scope is %q; it must be all or home", *scope)
		case t.query.HomeOf != "" && *scope != "home":
			return usagef("--home narrows --scope home; pass that too")
		case t.limit < 0:
			return usagef("--limit is %d; it cannot be negative", t.limit)
		}
		t.stream = args[0]
		t.json = remote.json
		t.query.Settled = *order == "settled"
		t.query.Home = *scope == "home"
		t.client, err = remote.client(client.WithRetryFor(2*time.Second), reportRetries(cmd))
		if err != nil {
			return err
		}
		defer t.client.Close()
		err = t.run(cmd.Context(), cmd.OutOrStdout(), cmd.ErrOrStderr())
		if t.query.Cursor != "" {
			fmt.Fprintf(cmd.ErrOrStderr(), "To go on from here: --cursor=%s\n", printable(t.query.Cursor))
		}
		return err
	}
	return cmd
}

func (t *tailer) run(ctx context.Context, w, notes io.Writer) error {
	out := bufio.NewWriter(w)
	for printed, first := 0, true; t.limit == 0 || printed < t.limit; first = false {
		if t.limit > 0 {
			t.query.Limit = min(tailPage, t.limit-printed)
		}
		// The first read gives up soon, so that a mistyped address is an error and not a wait.
		page, err := t.next(ctx, t.follow && !first)
		if t.follow && ctx.Err() != nil {
			return nil //nolint:nilerr // an interrupt is how following ends
		}
		if err != nil {
			return err
		}
		if first && !t.json {
			fmt.Fprintf(out, tailColumns, "TIME", "ORIGIN", "TYPE", "SUBJECT", "DATA")
		}
		if err := t.print(out, page.Events); err != nil {
			return err
		}
		if first && len(page.Events) == 0 && t.query.Cursor == "" && t.query.Consumer == "" && !t.json {
			fmt.Fprintf(notes, "Nothing in %s so far.\n", printable(t.stream))
		}
		t.query.Cursor = page.Cursor
		printed += len(page.Events)
		if len(page.Events) == 0 && !t.follow {
			return nil
		}
		if len(page.Events) > 0 && t.query.Consumer != "" {
			if err := t.commit(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *tailer) next(ctx context.Context, wait bool) (client.Page, error) {
	if wait {
		for page, err := range t.client.Follow(ctx, t.stream, t.query) {
			return page, err
		}
	}
	return t.client.Read(ctx, t.stream, t.query)
}

func (t *tailer) commit(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), commitGrace)
	defer cancel()
	if err := t.client.SetConsumer(ctx, t.stream, t.query, t.query.Cursor); err != nil {
		return fmt.Errorf("moving consumer %s, which will get the last page again: %w", t.query.Consumer, err)
	}
	return nil
}

func (t *tailer) print(out *bufio.Writer, events []json.RawMessage) error {
	for _, event := range events {
		if t.json {
			if err := printJSON(out, event); err != nil {
				return err
			}
			continue
		}
		var attributes map[string]json.RawMessage
		if err := json.Unmarshal(event, &attributes); err != nil {
			return fmt.Errorf("the server sent something that is not an event: %w", err)
		}
		cell := func(name string) string {
			var text string
			if json.Unmarshal(attributes[name], &text) != nil {
				text = string(attributes[name])
			}
			return printable(text)
		}
		fmt.Fprintf(out, tailColumns, cell("time"), cell("originregion"), cell("type"), cmp.Or(cell("subject"), "-"), cmp.Or(cell("data"), cell("data_base64"), "-"))
	}
	return out.Flush()
}
