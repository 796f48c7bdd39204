package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"replicator/internal/cli/setup"
)

func newRegionInit() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "init DIR NAME",
		Short:   "Write the folder of a region that is to join, and print the commands to add it",
		Example: "  replicator region init mesh tokyo --address 10.0.4.5",
		Args:    needs(2, 2, nameTheMesh+", and the new region, like: region init mesh tokyo"),
	}
	address := cmd.Flags().String("address", "", "`HOST` at which peers and clients reach it (default 127.0.0.1)")
	port := cmd.Flags().Int("port", 0, "its HTTP port, with gRPC 100 above and its link 200 (default: the next in the mesh)")
	validity := addValidity(cmd)
	return onMesh(cmd, func(m *setup.Mesh, args []string, asJSON bool) error {
		dir, err := meshFolder(cmd.Flags().Arg(0))
		if err != nil {
			return err
		}
		// The address may be written REGION=HOST, as for init.
		n, others, err := m.AddRegion(args[0], strings.TrimPrefix(*address, args[0]+"="), *port, *validity)
		if err != nil {
			return err
		}
		next := newNextSteps(dir, []setup.Node{n})
		next.useMesh(strings.Join(others, ","))
		next.section("Make it a member, and watch it fetch its snapshot.", command("region", "add", n.Region, n.Link()), command("status", "--server", n.URL()))
		return next.print(cmd.OutOrStdout(), asJSON)
	})
}
