package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"replicator/client"
	"replicator/internal/base/clock"
	"replicator/internal/base/units"
	"replicator/internal/base/wire"
)

const (
	rejoinPoll = 50 * time.Millisecond
	// countEvery is the least time between two lines of progress that differ only in their numbers.
	countEvery = 2 * time.Second
)

func newRegionRejoin() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rejoin",
		Short: "Make a node that was removed, wiped or rolled back a member again",
		Long: "Make the node at --server a member again, from a peer's snapshot, and publish again what only its old data holds.\n" +
			"A sound member is left as it is. If this command is interrupted, the node goes on by itself.",
		Args: cobra.NoArgs,
	}
	remote := addRemoteFlags(cmd)
	var timeout time.Duration
	cmd.Flags().Var((*durationFlag)(&timeout), "timeout", "stop waiting after this long; 0s means never")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if len(remote.servers()) > 1 {
			return usagef("rejoin is for one node; give --server only its URL")
		}
		return withClient(cmd, remote, func(c *client.Client) error {
			ctx := cmd.Context()
			answer, err := c.Rejoin(ctx)
			if err != nil {
				return err
			}
			line := fmt.Sprintf("%s need not rejoin, and nothing was changed: %s.", answer.Region, answer.Reason)
			if answer.State == wire.RejoinStarted {
				if timeout > 0 {
					var cancel context.CancelFunc
					ctx, cancel = context.WithTimeout(ctx, timeout)
					defer cancel()
				}
				status, err := followRejoin(ctx, c, answer, cmd.ErrOrStderr())
				if err != nil {
					return err
				}
				answer.State = "rejoined"
				line = fmt.Sprintf("%s is a member again, in epoch %d, with its links up. Whatever only its data directory held has been published again, and has settled.\n"+
					"Unshipped events that went with a lost disk, or in a rollback, are gone: publish those again from their source.", status.Region, status.Epoch)
			}
			if remote.json {
				return printJSON(cmd.OutOrStdout(), answer)
			}
			return printLines(cmd.OutOrStdout(), strings.Split(line, "\n")...)
		})
	}
	return cmd
}

// followRejoin prints the progress of a rejoin until it is over. It keeps polling
// through a restart of the node, which resumes the rejoin.
func followRejoin(ctx context.Context, c *client.Client, began client.Rejoin, progress io.Writer) (client.Status, error) {
	_ = printLines(progress, fmt.Sprintf("%s is rejoining, since %s", began.Region, began.Reason))
	printed, printedAt := "", time.Now()
	for {
		status, err := c.Status(ctx)
		stage, count := "the node does not answer; it goes on once it runs again", ""
		if err == nil {
			stage, count = rejoinStage(status)
		}
		switch {
		case accessAdvice(err) != "":
			return status, fmt.Errorf("%s goes on rejoining by itself, but cannot be watched: %w", began.Region, err)
		case stage == "":
			return status, nil
		case status.Standby != nil && status.Standby.State == wire.StandbyRefused:
			return status, errors.New(stage)
		case ctx.Err() == nil && (stage != printed || count != "" && time.Since(printedAt) >= countEvery):
			printed, printedAt = stage, time.Now()
			_ = printLines(progress, stage+count)
		}
		if err := clock.Sleep(ctx, clock.System(), rejoinPoll); err != nil {
			return status, fmt.Errorf("%s has not finished rejoining: %s; it goes on by itself, so watch `status`", began.Region, cmp.Or(printed, stage))
		}
	}
}

// rejoinStage says what is left of a rejoin, or nothing once it is over.
func rejoinStage(s client.Status) (stage, count string) {
	if s.Standby != nil {
		return s.Standby.Detail, snapshotCount(s.Standby)
	}
	var down []string
	for _, p := range s.Peers {
		if p.State != wire.PeerUp {
			down = append(down, p.Region)
		}
	}
	switch {
	case len(down) > 0:
		return "it is a member, and is catching up with " + strings.Join(down, ", "), ""
	case s.Stranded != nil:
		return "it is publishing again what only its old data holds", fmt.Sprintf(" (%d events published, %d left, %d reported in sys.rejected)", s.Stranded.Published, s.Stranded.Left, s.Stranded.Reported)
	}
	return "", ""
}

func snapshotCount(s *client.Standby) string {
	if s.TotalBytes == 0 {
		return ""
	}
	return fmt.Sprintf(" (%s of %s)", units.FormatSize(s.ReceivedBytes), units.FormatSize(s.TotalBytes))
}
