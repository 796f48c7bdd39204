package cli

import (
	"github.com/spf13/cobra"

	"replicator/internal/cli/demo"
)

func newDemo() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Run three regions through an outage, and check the outcome",
		Args:  cobra.NoArgs,
	}
	keep := cmd.Flags().Bool("keep", false, "stay up afterwards, with traffic and the dashboard, until interrupted")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return demo.Run(cmd.Context(), cmd.OutOrStdout(), demo.Options{Keep: *keep})
	}
	return cmd
}
