package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"replicator/internal/cli/setup"
)

func newInit() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init DIR --regions a,b,c",
		Short: "Write the files, certificates and tokens of a new mesh",
		Long: "Write a CA, an admin's token and a folder for each node, and print the commands to go on with.\n" +
			"If any of these exists, nothing is written.",
		Example: "  replicator init mesh --regions sao-paulo,virginia,frankfurt\n" +
			"  replicator init mesh --regions a,b --address a=a.example.com --address b=10.0.1.1,10.0.1.2,10.0.1.3",
		Args: needs(1, 1, "name the folder to write, like: init mesh --regions a,b,c"),
	}
	plan := setup.Plan{Hosts: map[string][]string{}}
	flags := cmd.Flags()
	regions := flags.StringArray("regions", nil, "the regions' `NAMES`, with commas between")
	addresses := flags.StringArray("address", nil, "`REGION=HOST` at which peers and clients reach a region; 3 or 5 hosts make a cluster (default 127.0.0.1)")
	flags.IntVar(&plan.Nodes, "nodes", 0, "nodes in each region: 1, 3 or 5 (default: one for each host)")
	flags.IntVar(&plan.Port, "port", setup.DefaultPort, "HTTP port of the first node; each node has the next, with gRPC 100 above, its link 200 and Raft 300")
	validity := addValidity(cmd)
	asJSON := flags.Bool("json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		plan.Regions = listed(*regions)
		plan.Validity = *validity
		// A list may go on with more hosts, or with another region: a=h1,h2,h3,b=h4.
		for _, address := range *addresses {
			region := ""
			for _, host := range strings.Split(address, ",") {
				if name, rest, ok := strings.Cut(host, "="); ok {
					region, host = strings.TrimSpace(name), rest
				}
				if region == "" {
					return usagef("--address is %.80q; write REGION=HOST, like virginia=10.0.1.5", address)
				}
				plan.Hosts[region] = append(plan.Hosts[region], host)
			}
		}
		dir, err := meshFolder(args[0])
		if err != nil {
			return err
		}
		mesh, err := setup.Init(dir, plan)
		if err != nil {
			return asUsage(err)
		}
		nodes := slices.Concat(mesh...)
		if slices.ContainsFunc(nodes, func(n setup.Node) bool { return n.Local() != nodes[0].Local() }) {
			_ = printLines(cmd.ErrOrStderr(), "Some nodes are on loopback and some are not. Unless all run on one machine, start again with an --address for every region.")
		}
		_ = printLines(cmd.ErrOrStderr(), "Wrote "+dir+". Keep its ca-key.pem and admin.token to yourself: a node needs only its own folder.")
		next := newNextSteps(dir, nodes)
		next.useMesh(urlsOf(mesh[0]))
		next.section("Publish in one region, read in another, and compare them all.",
			`echo '{"greeting": "hello"}' | `+program()+" publish hello --type hello.said --ack all",
			command("tail", "hello", "--limit", "1", "--server", urlsOf(mesh[len(mesh)-1])),
			command("verify", "--server", urlsOf(nodes)))
		return next.print(cmd.OutOrStdout(), *asJSON)
	}
	return cmd
}
