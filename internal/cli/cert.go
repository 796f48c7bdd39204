package cli

import (
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"replicator/internal/cli/setup"
)

func newCert() *cobra.Command {
	return group("cert", "Issue and renew the certificates in a mesh's folder",
		newCertList(), newCertRenew(), newCertIssue(), newCertCA())
}

func newCertList() *cobra.Command {
	cmd := &cobra.Command{Use: "list DIR", Short: "List each node's certificate", Args: needs(1, 1, nameTheMesh)}
	return onMesh(cmd, func(m *setup.Mesh, _ []string, asJSON bool) error {
		list, err := m.Certificates()
		if err != nil {
			return err
		}
		if asJSON {
			return printJSON(cmd.OutOrStdout(), map[string]any{"certificates": list})
		}
		table := [][]string{{"FOLDER", "REGION", "EXPIRES", "ISSUER", "HOSTS"}}
		for _, c := range list {
			table = append(table, []string{c.Folder, c.Region, c.Expires.Format(time.RFC3339), c.Issuer, strings.Join(c.Hosts, ",")})
		}
		return printTable(cmd.OutOrStdout(), table)
	})
}

func newCertRenew() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "renew DIR [REGION[/NODE]...]",
		Short: "Give every node, or those named, a new key and certificate",
		Args:  needs(1, math.MaxInt, nameTheMesh),
	}
	hosts := cmd.Flags().StringArray("host", nil, "a further `HOST` by which clients reach it, such as a load balancer")
	validity := addValidity(cmd)
	return changingMesh(cmd, reloadAdvice, func(m *setup.Mesh, names []string) ([]string, error) {
		return m.Renew(names, listed(*hosts), *validity)
	})
}

func newCertIssue() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "issue DIR REGION[/NODE]",
		Short:   "Write a new node's folder, with its key, certificate, CA and tokens",
		Example: "  replicator cert issue mesh virginia/b --host 10.0.1.6",
		Args:    needs(2, 2, nameTheMesh+", and the new node, like: cert issue mesh virginia/b"),
	}
	hosts := cmd.Flags().StringArray("host", nil, "a `HOST` by which clients reach it; loopback is always one")
	validity := addValidity(cmd)
	return changingMesh(cmd, "Write its region.yaml beside them, with `tls` and `tokens` as in the other nodes'.", func(m *setup.Mesh, args []string) ([]string, error) {
		return m.Issue(args[0], listed(*hosts), *validity)
	})
}

func newCertCA() *cobra.Command {
	step := func(name, short string) *cobra.Command {
		return &cobra.Command{Use: name + " DIR", Short: short, Args: needs(1, 1, nameTheMesh)}
	}
	switchCA := step("switch", "Step 2: have the new CA sign every node's certificate")
	validity := addValidity(switchCA)
	return group("ca", "Replace the CA in three steps: new, switch and drop",
		changingMesh(step("new", "Step 1: make a new CA, and have every node trust both"),
			reloadAdvice+" Give every client the new ca.pem too. Only then run `cert ca switch`.",
			func(m *setup.Mesh, _ []string) ([]string, error) { return m.NewCA() }),
		changingMesh(switchCA, reloadAdvice+" Only then run `cert ca drop`.",
			func(m *setup.Mesh, _ []string) ([]string, error) { return m.SwitchCA(*validity) }),
		changingMesh(step("drop", "Step 3: stop trusting the old CA"), reloadAdvice+" Give every client the new ca.pem too.",
			func(m *setup.Mesh, _ []string) ([]string, error) { return m.DropOldCAs() }))
}
