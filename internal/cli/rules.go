package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"replicator/client"
	"replicator/internal/base/yamlfile"
)

func newRules() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "rules",
		Short:   "Print the rules in force, as a file that apply takes",
		Example: "  replicator rules > rules.yaml",
		Args:    cobra.NoArgs,
	}
	remote := addRemoteFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return withClient(cmd, remote, func(c *client.Client) error {
			inForce, err := c.Rules(cmd.Context())
			if err != nil {
				return err
			}
			if remote.json {
				return printJSON(cmd.OutOrStdout(), inForce.Document)
			}
			root, err := yamlfile.Parse("the rules in force", inForce.Document)
			if err != nil {
				return err
			}
			text := fmt.Sprintf("# Version %d\n%s", inForce.Version, yamlfile.Format(root))
			return printLines(cmd.OutOrStdout(), strings.Split(strings.TrimSuffix(text, "\n"), "\n")...)
		})
	}
	return cmd
}
