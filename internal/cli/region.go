package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"replicator/client"
	"replicator/internal/base/wire"
)

func newRegion() *cobra.Command {
	return group("region", "Add, suspend or remove regions, or have one rejoin",
		newRegionInit(), newRegionAdd(), newRegionSuspend(), newRegionResume(), newRegionRemove(), newRegionRejoin())
}

func addAgreementTimeout(cmd *cobra.Command) *time.Duration {
	timeout := 30 * time.Second
	cmd.Flags().Var((*durationFlag)(&timeout), "timeout", "how long to wait for the members to agree")
	return &timeout
}

func newRegionAdd() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add NAME ADDRESS",
		Short: "Make a new region a member",
		Long: "Make a new region a member. ADDRESS is its listen.link, or that of each of its nodes with commas between.\n" +
			"`region init` writes its folder. Start its node, with `join: true`, before or after.\n" +
			"Nothing settles until that has fetched its snapshot.",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) < 2 {
				return usagef("name the new region and the address of its listen.link, like: region add tokyo 127.0.0.1:7303")
			}
			return nil
		},
	}
	remote := addRemoteFlags(cmd)
	timeout := addAgreementTimeout(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return withClient(cmd, remote, func(c *client.Client) error {
			addresses := strings.Fields(strings.ReplaceAll(strings.Join(args[1:], " "), ",", " "))
			change, err := c.AddRegion(cmd.Context(), client.Addition{Region: args[0], Addresses: addresses}, client.ChangeOptions{Timeout: *timeout})
			if err != nil {
				return err
			}
			return printChange(cmd.OutOrStdout(), remote, change, "addition",
				fmt.Sprintf("Added %s. %s", args[0], describeMembers(change)),
				fmt.Sprintf("Nothing settles until %s has started, with `join: true`, and fetched its snapshot; its status shows how far that is.", args[0]))
		})
	}
	return cmd
}

func newRegionRemove() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "remove NAME...",
		Short: "Remove regions, so that the others settle without them",
		Long:  "Remove regions, so that the others settle without them. Every survivor must be reachable. It cannot be undone: a region that returns must rejoin.",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return usagef("name the regions to remove; `status` lists the members")
			}
			return nil
		},
	}
	var removal client.Removal
	remote := addRemoteFlags(cmd)
	timeout := addAgreementTimeout(cmd)
	flags := cmd.Flags()
	flags.StringVar(&removal.Heir, "heir", "", "the `REGION` that takes over their home events and sagas (default: the first survivor by name)")
	flags.BoolVar(&removal.DryRun, "dry-run", false, "only say what would happen")
	flags.BoolVar(&removal.Force, "force", false, "go on although the survivors are no majority; never do this on both sides")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return withClient(cmd, remote, func(c *client.Client) error {
			removal.Regions = args
			change, err := c.RemoveRegions(cmd.Context(), removal, client.ChangeOptions{Timeout: *timeout})
			if err != nil {
				return err
			}
			lines := describeRemoval(change, removal.Force)
			if removal.DryRun {
				status, err := c.Status(cmd.Context())
				if err != nil {
					return err
				}
				lines = append(lines, warnOfUnreachable(change, status)...)
			}
			return printChange(cmd.OutOrStdout(), remote, change, "removal", lines...)
		})
	}
	return cmd
}

func describeMembers(change client.MembersChange) string {
	return fmt.Sprintf("The members of epoch %d are %s.", change.Epoch, strings.Join(change.Members, ", "))
}

func describeRemoval(change client.MembersChange, forced bool) (lines []string) {
	var names, held []string
	for _, r := range change.Removed {
		names = append(names, r.Region)
		if r.LastHeard == nil {
			held = append(held, fmt.Sprintf("This region holds nothing of %s.", r.Region))
		} else {
			held = append(held, fmt.Sprintf("This region holds %d events of %s, and its history up to %s.", r.Events, r.Region, r.LastHeard.UTC().Format(time.RFC3339)))
		}
	}
	lost := strings.Join(names, ", ")
	if change.State != client.MembersDryRun {
		lines = append([]string{fmt.Sprintf("Removed %s. %s", lost, describeMembers(change)), fmt.Sprintf("%s is the heir to the home events and sagas of %s.", change.Heir, lost)}, held...)
		return append(lines, "Anything later is stranded. If its disk comes back, `region rejoin` there publishes it again.",
			"Windows and joins no longer wait for it, and close without what is stranded.",
			"To build a region in its place, begin with `region init`.")
	}
	lines = append([]string{
		fmt.Sprintf("This would remove %s, and leave %s.", lost, strings.Join(change.Members, ", ")),
		fmt.Sprintf("Every survivor must agree, and so be reachable: %s.", strings.Join(change.WaitingFor, ", ")),
		fmt.Sprintf("%s would be the heir to the home events and sagas of %s.", change.Heir, lost),
	}, held...)
	lines = append(lines, "What any survivor holds is kept. What none holds would be stranded, until `region rejoin` on that disk publishes it again.")
	if forced && 2*len(change.Members) <= len(change.Members)+len(change.Removed) {
		lines = append(lines, "The survivors are no majority. If the others still run and remove these in turn, the two sides settle different results.",
			"If all the survivors were away, what the others settled without them would be lost.")
	}
	return append(lines, "Nothing has been changed.")
}

// warnOfUnreachable names the survivors that may be unable to agree to a removal, which cannot be taken back.
func warnOfUnreachable(change client.MembersChange, s client.Status) (lines []string) {
	for _, p := range s.Peers {
		if p.State == wire.PeerDown && slices.Contains(change.Members, p.Region) {
			lines = append(lines, fmt.Sprintf("Warning: the link from %s is down. The removal would stay pending until it agrees, and cannot be taken back.", p.Region))
		}
	}
	return lines
}

// printChange fails if the change is pending, so that a script does not go on as if it were done.
func printChange(w io.Writer, remote *remote, change client.MembersChange, what string, lines ...string) (err error) {
	pending := change.State == client.MembersPending
	if remote.json {
		err = printJSON(w, change)
	} else if !pending {
		err = printLines(w, lines...)
	}
	if err == nil && pending {
		return fmt.Errorf("the %s is stored, and waits for %s; it takes effect by itself once they agree, so watch `status`", what, strings.Join(change.WaitingFor, ", "))
	}
	return err
}
