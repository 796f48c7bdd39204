package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"replicator/client"
)

func newApply() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apply FILE",
		Short: "Show what a rules file changes, and apply it in every region",
		Long: "Replace the rules with those in FILE, or on standard input for -. Schemas given as file names\n" +
			"are read relative to FILE. The exit status is 1 unless the rules are in force, or the dry run passes.",
		Args: cobra.ExactArgs(1),
	}
	remote := addRemoteFlags(cmd)
	dryRun := cmd.Flags().Bool("dry-run", false, "show what would change, and change nothing")
	timeout := durationFlag(10 * time.Second)
	cmd.Flags().Var(&timeout, "timeout", "how long to wait for the rules to take effect")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := remote.client(client.WithRetryFor(0), reportRetries(cmd))
		if err != nil {
			return err
		}
		defer c.Close()
		parsed, err := checkedRules(cmd, c, args[0])
		if err != nil {
			return err
		}
		change, err := c.ApplyRules(cmd.Context(), parsed.Canonical(), client.ApplyOptions{DryRun: *dryRun, Timeout: max(time.Duration(timeout), time.Nanosecond)})
		if err != nil {
			return err
		}
		change.Warnings = append(change.Warnings, absentFields(cmd.Context(), c, parsed)...)
		if remote.json {
			err = printJSON(cmd.OutOrStdout(), change)
		} else {
			err = printRulesChange(cmd.OutOrStdout(), change)
		}
		if err == nil && change.State == client.RulesPending {
			err = fmt.Errorf("the change is stored but not in force yet: it waits for %s; it takes effect by itself once every present region has it, unless a concurrent change wins; "+
				"to go on without a region that is dark, run `region suspend` in one that reaches a majority",
				cmp.Or(strings.Join(change.WaitingFor, ", "), "earlier events to settle"))
		}
		return err
	}
	return cmd
}

func printRulesChange(w io.Writer, change client.RulesChange) error {
	var out strings.Builder
	for _, line := range change.Changes {
		fmt.Fprintln(&out, printable(line))
	}
	for _, line := range change.Warnings {
		fmt.Fprintln(&out, "Warning:", printable(line))
	}
	switch {
	case change.State == client.RulesPending:
	case change.State == client.RulesApplied:
		fmt.Fprintf(&out, "Applied as version %d.\n", change.Version)
	case len(change.Changes) == 0:
		fmt.Fprintf(&out, "No changes: these rules are in force, as version %d.\n", change.Version)
	default:
		fmt.Fprintf(&out, "Dry run: nothing was applied, and version %d stays in force.\n", change.Version)
	}
	_, err := io.WriteString(w, out.String())
	return err
}
