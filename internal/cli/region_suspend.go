package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"replicator/client"
)

func oneRegion(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return usagef("name one region; `status` lists the members")
	}
	return nil
}

func newRegionSuspend() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "suspend NAME",
		Short: "Have the others settle without a region for a while",
		Long: "Have the others settle without a region, until `region resume`. They must be a majority.\n" +
			"The region goes on taking writes, and nothing is lost: they settle late, once they arrive.",
		Args: oneRegion,
	}
	remote := addRemoteFlags(cmd)
	timeout := addAgreementTimeout(cmd)
	dryRun := cmd.Flags().Bool("dry-run", false, "only say what would happen")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return withClient(cmd, remote, func(c *client.Client) error {
			answer, err := c.SuspendRegion(cmd.Context(), args[0], client.SuspendOptions{DryRun: *dryRun, Timeout: *timeout})
			if err != nil {
				return err
			}
			return printSuspension(cmd.OutOrStdout(), remote, answer, describeSuspension(answer))
		})
	}
	return cmd
}

func newRegionResume() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resume NAME",
		Short: "End a region's suspension",
		Long:  "End the suspension that `region suspend` began. The region is readmitted once it has caught up.",
		Args:  oneRegion,
	}
	remote := addRemoteFlags(cmd)
	timeout := addAgreementTimeout(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return withClient(cmd, remote, func(c *client.Client) error {
			answer, err := c.ResumeRegion(cmd.Context(), args[0], client.ChangeOptions{Timeout: *timeout})
			if err != nil {
				return err
			}
			return printSuspension(cmd.OutOrStdout(), remote, answer, describeResumption(answer))
		})
	}
	return cmd
}

func describeSuspension(s client.Suspension) string {
	present := strings.Join(s.Present, ", ")
	switch s.State {
	case client.SuspensionDryRun:
		return fmt.Sprintf("This would suspend %s, and %s would settle without it. Nothing has been changed.", s.Region, present)
	case client.SuspensionUnchanged:
		return fmt.Sprintf("%s is suspended already.", s.Region)
	}
	return fmt.Sprintf("Suspended %s. %s settle without it, until `region resume %[1]s`.", s.Region, present)
}

func describeResumption(s client.Suspension) string {
	first := fmt.Sprintf("%s is no longer suspended.", s.Region)
	if s.State == client.SuspensionUnchanged {
		first = fmt.Sprintf("%s was not suspended by hand.", s.Region)
	}
	if slices.Contains(s.Away, s.Region) {
		return first + " It is readmitted once it has caught up; `status` shows it as away until then."
	}
	return first + " It is present."
}

func printSuspension(w io.Writer, remote *remote, s client.Suspension, line string) error {
	if remote.json {
		return printJSON(w, s)
	}
	lines := []string{line}
	for _, warning := range s.Warnings {
		lines = append(lines, "Warning: "+warning+".")
	}
	return printLines(w, lines...)
}
