package cli

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"replicator/client"
	"replicator/internal/mesh/versions"
)

func newUpgrade() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "upgrade",
		Short: "Finish a rolling upgrade",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return usagef("upgrade needs the subcommand finalize") },
	}
	cmd.AddCommand(newUpgradeFinalize())
	return cmd
}

func newUpgradeFinalize() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "finalize",
		Short: "Switch to the newest format and semantics that every region supports",
		Long: "Switch the mesh to the highest versions that every member has announced. This cannot be undone:\n" +
			"older programs then refuse to run in the mesh. The exit status is 1 unless those versions are in force.",
		Args: cobra.NoArgs,
	}
	remote := addRemoteFlags(cmd)
	timeout := durationFlag(10 * time.Second)
	cmd.Flags().Var(&timeout, "timeout", "how long to wait for the switch to take effect")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return withClient(cmd, remote, func(c *client.Client) error {
			upgrade, err := c.FinalizeUpgrade(cmd.Context(), client.ChangeOptions{Timeout: max(time.Duration(timeout), time.Nanosecond)})
			switch {
			case err != nil:
			case remote.json:
				err = printJSON(cmd.OutOrStdout(), upgrade)
			case upgrade.State == client.UpgradeSwitched:
				_, err = fmt.Fprintf(cmd.OutOrStdout(), "Switched to %s.\n", describeVersions(upgrade.Versions))
			case upgrade.State == client.UpgradeUnchanged:
				_, err = fmt.Fprintf(cmd.OutOrStdout(), "Nothing to switch: the mesh has %s.\n", describeVersions(upgrade.Versions))
			}
			if err == nil && upgrade.State == client.UpgradePending {
				err = fmt.Errorf("the switch is stored but not in force yet: it waits for %s; it takes effect by itself once every region has it",
					cmp.Or(strings.Join(upgrade.WaitingFor, ", "), "earlier events to settle"))
			}
			return err
		})
	}
	return cmd
}

func describeVersions(v client.Versions) string {
	inForce := versions.Level{Format: v.Format, Semantics: v.Semantics}.String()
	switch {
	case v.Mixed:
		return inForce + "; the mesh is mixed"
	case len(v.Members) > 0 && (v.Members[0].Format > v.Format || v.Members[0].Semantics > v.Semantics):
		return inForce + "; `upgrade finalize` would switch to newer ones"
	}
	return inForce
}

// versionRows lists the members only if one supports other versions than those in force.
func versionRows(v client.Versions) [][]string {
	rows := [][]string{{"MEMBER", "FORMAT", "SEMANTICS"}}
	differ := false
	for _, m := range v.Members {
		rows = append(rows, []string{m.Region, fmt.Sprint(m.Format), fmt.Sprint(m.Semantics)})
		differ = differ || m.Format != v.Format || m.Semantics != v.Semantics
	}
	if !differ {
		return nil
	}
	return rows
}
