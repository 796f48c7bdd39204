package cli

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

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
	plan, flags := setup.Plan{Hosts: map[string][]string{}}, cmd.Flags()
	regions := flags.StringArray("regions", nil, "the regions' `NAMES`, with commas between")
	addresses := flags.StringArray("address", nil, "`REGION=HOST` at which peers and clients reach a region; 3 or 5 hosts make a cluster (default 127.0.0.1)")
	flags.IntVar(&plan.Nodes, "nodes", 0, "nodes in each region: 1, 3 or 5 (default: one for each host)")
	flags.IntVar(&plan.Port, "port", setup.DefaultPort, "HTTP port of the first node; each node has the next, with gRPC 100 above, its link 200 and Raft 300")
	validity, asJSON := addValidity(cmd), flags.Bool("json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		plan.Regions, plan.Validity = listed(*regions), *validity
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

// listed splits the values of a repeated flag at commas and white space.
func listed(values []string) []string {
	return strings.FieldsFunc(strings.Join(values, ","), func(c rune) bool { return c == ',' || unicode.IsSpace(c) })
}

// meshFolder makes a path absolute, so that the commands printed with it work from anywhere.
func meshFolder(path string) (string, error) {
	dir, err := filepath.Abs(path)
	if path == "" || printable(dir) != dir {
		return "", usagef("the folder is %q; name one whose path is UTF-8 with no control characters", path)
	}
	return dir, err
}

func asUsage(err error) error {
	if _, invalid := errors.AsType[setup.Invalid](err); invalid {
		return usageError{err}
	}
	return err
}

// validityFlag is a duration above zero.
type validityFlag struct{ durationFlag }

func (v *validityFlag) Set(text string) error {
	if err := v.durationFlag.Set(text); err != nil || v.durationFlag >= durationFlag(time.Second) {
		return err
	}
	return errors.New("a certificate must last at least 1s")
}

func addValidity(cmd *cobra.Command) *time.Duration {
	v := &validityFlag{durationFlag(setup.DefaultValidity)}
	cmd.Flags().Var(v, "valid-for", "how long a node's certificate lasts")
	return (*time.Duration)(&v.durationFlag)
}
