package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"replicator/client"
)

// retriesAtOnce is how many requests of --all are under way, so that they share fsyncs.
const retriesAtOnce = 16

func newSagasRetry() *cobra.Command {
	cmd := &cobra.Command{Use: "retry NAME (ID | --all)", Short: "Let a stuck instance, or all of a saga's, go on undoing their steps"}
	remote := addRemoteFlags(cmd)
	all := cmd.Flags().Bool("all", false, "retry every stuck instance of the saga")
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if !*all {
			return sagaInstance(cmd, args)
		}
		if len(args) != 1 || args[0] == "" {
			return usagef("with --all, name a saga and no instance")
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return withClient(cmd, remote, func(c *client.Client) error {
			if *all {
				return retryAll(cmd, c, args[0], remote.json)
			}
			receipt, err := c.RetrySaga(cmd.Context(), args[0], args[1])
			if err != nil {
				return err
			}
			if remote.json {
				return printJSON(cmd.OutOrStdout(), receipt)
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), "The retry is stored, and the saga goes on once its home region has it.")
			return err
		})
	}
	return cmd
}

func retryAll(cmd *cobra.Command, c *client.Client, name string, asJSON bool) error {
	retried, err := retryStuck(cmd.Context(), c, name)
	if err != nil && retried > 0 {
		return fmt.Errorf("after %d retries, which are stored: %w", retried, err)
	}
	switch {
	case err != nil:
	case asJSON:
		err = printJSON(cmd.OutOrStdout(), map[string]int64{"retried": retried})
	case retried == 0:
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "No instance of %s is stuck.\n", name)
	default:
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "Retried %d; each goes on once its home region has the retry.\n", retried)
	}
	return err
}

// retryStuck goes through the stuck instances once, in order of id, so one that is stuck again at once is not retried twice.
func retryStuck(ctx context.Context, c *client.Client, name string) (int64, error) {
	var retried atomic.Int64
	for q := (client.SagasQuery{Name: name, State: "stuck"}); ; {
		page, err := c.Sagas(ctx, q)
		if err != nil {
			return retried.Load(), err
		}
		requests, ctx := errgroup.WithContext(ctx)
		requests.SetLimit(retriesAtOnce)
		for _, s := range page.Sagas {
			requests.Go(func() error {
				_, err := c.RetrySaga(ctx, name, s.ID)
				if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.Status == http.StatusConflict {
					return nil // it has gone on since it was listed
				}
				if err == nil {
					retried.Add(1)
				}
				return err
			})
		}
		if err := requests.Wait(); err != nil || page.Next == "" {
			return retried.Load(), err
		}
		q.Page = page.Next
	}
}
