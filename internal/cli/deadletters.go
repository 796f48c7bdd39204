package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"replicator/client"
)

// resendPause is how long --all waits for a group's workers to make room.
const resendPause = 250 * time.Millisecond

func addGroupRegionFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("region", "", "the group's region; a server of any other refuses (default: that of the server)")
}

func newDeadLetters() *cobra.Command {
	cmd := &cobra.Command{Use: "dead-letters STREAM GROUP", Short: "List the events that a group has given up on", Args: cobra.ExactArgs(2)}
	remote, region := addRemoteFlags(cmd), addGroupRegionFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return withGroup(cmd, remote, client.GroupRef{Stream: args[0], Name: args[1], Region: *region}, func(c *client.Client, g client.GroupRef) error {
			return listing[client.DeadLetter]{
				header: []string{"LETTER", "TIME", "EVENT", "TYPE", "SUBJECT", "DELIVERIES", "REASON"},
				none:   "No dead letters in " + g.Region + ".",
				row: func(l client.DeadLetter) []string {
					return []string{
						l.ID, l.Time.UTC().Format(time.RFC3339), attributeOf(l.Event, "id"), attributeOf(l.Event, "type"), attributeOf(l.Event, "subject"),
						strconv.Itoa(l.Deliveries), l.Reason,
					}
				},
				page: func(ctx context.Context, page string, limit int) ([]client.DeadLetter, string, error) {
					got, err := c.DeadLetters(ctx, g, page, limit)
					return got.DeadLetters, got.Next, err
				},
			}.print(cmd, 0, remote.json)
		})
	}
	return cmd
}

// withGroup ties a group to the region that first answers, since another's group of that name has other letters.
func withGroup(cmd *cobra.Command, r *remote, g client.GroupRef, f func(*client.Client, client.GroupRef) error) error {
	return withClient(cmd, r, func(c *client.Client) error {
		found, err := c.Group(cmd.Context(), g)
		if err != nil {
			return err
		}
		g.Region = found.Region
		return f(c, g)
	})
}

func newResend() *cobra.Command {
	cmd := &cobra.Command{
		Use: "resend STREAM GROUP (LETTER... | --all)", Short: "Give dead letters to their group again",
		Args: needs(2, math.MaxInt, "name a stream and a group, and then letters or --all"),
	}
	remote, region := addRemoteFlags(cmd), addGroupRegionFlag(cmd)
	all := cmd.Flags().Bool("all", false, "send every dead letter that the group has now")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *all == (len(args) > 2) {
			return usagef("give either --all, or the letters that `replicator dead-letters` lists")
		}
		return withGroup(cmd, remote, client.GroupRef{Stream: args[0], Name: args[1], Region: *region}, func(c *client.Client, g client.GroupRef) error {
			total, err := resend(cmd, c, g, client.Resend{IDs: args[2:], All: *all})
			if err != nil && total.Sent > 0 {
				return fmt.Errorf("after sending %d again: %w", total.Sent, err)
			}
			if err != nil {
				return err
			}
			return printResent(cmd, total, g, remote.json)
		})
	}
	return cmd
}

// resend goes on until the group has taken all. It leaves out what dies meanwhile, so it ends.
func resend(cmd *cobra.Command, c *client.Client, g client.GroupRef, r client.Resend) (total client.Resent, _ error) {
	for told := false; ; {
		got, err := c.Resend(cmd.Context(), g, r)
		got.Sent += total.Sent
		if err != nil || !got.More {
			return got, err
		}
		if got.Sent == total.Sent && !told {
			told = true
			fmt.Fprintf(cmd.ErrOrStderr(), "Sent %d so far; waiting for the group's workers to make room.\n", got.Sent)
		}
		total, r.Until = got, got.Until
		select {
		case <-time.After(resendPause):
		case <-cmd.Context().Done():
			return total, cmd.Context().Err()
		}
	}
}

func printResent(cmd *cobra.Command, total client.Resent, g client.GroupRef, asJSON bool) (err error) {
	if asJSON {
		err = printJSON(cmd.OutOrStdout(), total)
	} else {
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "Sent %d again to group %s in %s.\n", total.Sent, g.Name, g.Region)
	}
	if len(total.Unknown) > 0 {
		err = errors.Join(err, fmt.Errorf("not among its dead letters, perhaps because they have been sent again: %s", strings.Join(total.Unknown, ", ")))
	}
	return err
}
