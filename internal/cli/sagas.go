package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"replicator/client"
)

var sagaStates = []string{"running", "completed", "compensating", "compensated", "stuck"}

func newSagas() *cobra.Command {
	return group("sagas", "Inspect sagas, answer a step by hand, and retry stuck ones", newSagasList(), newSagasShow(), newSagasAnswer(), newSagasRetry())
}

func newSagasList() *cobra.Command {
	cmd := &cobra.Command{Use: "list [NAME]", Short: "List instances, by saga and id", Args: cobra.MaximumNArgs(1)}
	remote := addRemoteFlags(cmd)
	states := strings.Join(sagaStates, ", ")
	state := cmd.Flags().String("state", "", "only those in one state: "+states)
	prefix := cmd.Flags().String("prefix", "", "only those whose id begins with this")
	limit := cmd.Flags().Int("limit", 0, "list at most this many")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case *state != "" && !slices.Contains(sagaStates, *state):
			return usagef("--state is %q; it must be one of %s", *state, states)
		case *limit < 0:
			return usagef("--limit is %d; it cannot be negative", *limit)
		}
		return withClient(cmd, remote, func(c *client.Client) error {
			return listing[client.Saga]{
				header: []string{"SAGA", "ID", "STATE", "HOME", "UPDATED", "REASON"},
				none:   strings.TrimSpace("No "+*state) + " sagas.",
				row: func(s client.Saga) []string {
					return []string{s.Saga, s.ID, s.State, s.Home, s.Updated.UTC().Format(time.RFC3339), s.Reason}
				},
				page: func(ctx context.Context, page string, limit int) ([]client.Saga, string, error) {
					got, err := c.Sagas(ctx, client.SagasQuery{Name: strings.Join(args, ""), State: *state, Prefix: *prefix, Page: page, Limit: limit})
					return got.Sagas, got.Next, err
				},
			}.print(cmd, *limit, remote.json)
		})
	}
	return cmd
}

func sagaInstance(_ *cobra.Command, args []string) error {
	if len(args) != 2 || slices.Contains(args, "") {
		return usagef("name a saga and an instance's id; `sagas list` shows both")
	}
	return nil
}

func newSagasShow() *cobra.Command {
	cmd := &cobra.Command{Use: "show NAME ID", Short: "Show an instance's steps and timeline", Args: sagaInstance}
	remote := addRemoteFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return withClient(cmd, remote, func(c *client.Client) error {
			s, err := c.Saga(cmd.Context(), args[0], args[1])
			if err != nil {
				return err
			}
			if remote.json {
				return printJSON(cmd.OutOrStdout(), s)
			}
			return printSaga(cmd.OutOrStdout(), s)
		})
	}
	return cmd
}

func printSaga(w io.Writer, s client.Saga) error {
	rows := [][]string{{"Saga:", s.Saga}, {"ID:", s.ID}, {"Home:", s.Home}, {"State:", s.State}}
	if s.Reason != "" {
		rows = append(rows, []string{"Reason:", s.Reason})
	}
	if s.RetryPending {
		rows = append(rows, []string{"Retry:", "stored, waits for " + s.Home})
	}
	rows = append(rows, nil, []string{"STEP", "REGION", "STATE", "ATTEMPTS", "COMPENSATIONS"})
	for _, step := range s.Steps {
		rows = append(rows, []string{step.Name, step.Region, step.State, strconv.Itoa(step.Attempts), strconv.Itoa(step.Compensations)})
	}
	rows = append(rows, nil, []string{"TIME", "REGION", "EVENT", "STEP", "NOTE"})
	for _, e := range s.Timeline {
		step, note := e.Step, e.Reason
		if step != "" && e.Attempt > 1 {
			step += fmt.Sprintf(" (attempt %d)", e.Attempt)
		}
		if e.Ignored != "" {
			note = "ignored: " + e.Ignored
		} else if note == "" && len(e.Data) > 0 {
			note = fmt.Sprintf("%.80s", e.Data)
			if len(note) < len(e.Data) {
				note += "…"
			}
		}
		rows = append(rows, []string{e.Time.UTC().Format("2006-01-02T15:04:05.000Z"), e.Region, e.Type, step, note})
	}
	return printTable(w, rows)
}
