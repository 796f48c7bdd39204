package cli

import (
	"fmt"
	"io"
	"time"

	"replicator/internal/api/access"
	"replicator/internal/config"
	"replicator/internal/mesh/trust"
	"replicator/internal/node"
)

// configReport summarizes a region's file, its certificates and its tokens.
type configReport struct {
	Region             string    `json:"region"`
	Nodes              int       `json:"nodes"`
	Peers              int       `json:"peers"`
	Tokens             int       `json:"tokens"`
	CertificateExpires time.Time `json:"certificate_expires,omitzero"`
}

// checkConfig reads the files as serve does, but opens no socket and no data, so it can run beside the node.
func checkConfig(out io.Writer, path string, asJSON bool) error {
	cfg, err := config.Load(path)
	if err != nil {
		return err
	}
	report := configReport{Region: cfg.Name, Nodes: max(1, len(cfg.Cluster.Nodes)), Peers: len(cfg.Peers)}
	if cfg.Tokens != "" {
		entries, err := access.ReadFile(cfg.Tokens)
		if err != nil {
			return err
		}
		report.Tokens = len(entries)
	}
	security := "no TLS"
	if files := trust.Files(cfg.TLS); files != (trust.Files{}) {
		credentials, err := trust.Load(cfg.Name, files)
		if err != nil {
			return err
		}
		report.CertificateExpires = credentials.Certificate().NotAfter.UTC()
		security = "certificate until " + report.CertificateExpires.Format(time.RFC3339)
	}
	if err := node.CheckWebhooks(cfg.Webhooks); err != nil {
		return err
	}
	if asJSON {
		return printJSON(out, report)
	}
	_, err = fmt.Fprintf(out, "%s is accepted: region %s, nodes %d, peers %d, tokens %d, %s\n",
		printable(path), report.Region, report.Nodes, report.Peers, report.Tokens, security)
	return err
}
