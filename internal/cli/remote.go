package cli

import (
	"cmp"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"replicator/client"
)

// defaultServer has no scheme, so that it means HTTPS when a CA is given.
const defaultServer = "127.0.0.1:7100"

// remote holds the flags of every command that talks to a region.
type remote struct {
	server []string
	ca     string
	token  string
	json   bool
}

// addRemoteFlags gives cmd --server, --ca, --token and --json. The environment is
// read later, so that --help never shows a token as a default.
func addRemoteFlags(cmd *cobra.Command) *remote {
	r := &remote{}
	cmd.Flags().StringArrayVar(&r.server, "server", nil, "`URL` of a region; repeat it or use commas for several (default $REPLICATOR_SERVER, or "+defaultServer+")")
	cmd.Flags().StringVar(&r.ca, "ca", "", "`FILE` of the CA that signed the regions' certificates; with it, a bare HOST:PORT means https:// (default $REPLICATOR_CA)")
	cmd.Flags().StringVar(&r.token, "token", "", "bearer token (default $REPLICATOR_TOKEN)")
	cmd.Flags().BoolVar(&r.json, "json", false, "print JSON")
	return r
}

func (r *remote) servers() []string {
	if len(r.server) > 0 {
		return listed(r.server)
	}
	return listed([]string{cmp.Or(os.Getenv("REPLICATOR_SERVER"), defaultServer)})
}

// client returns a client that fails over between all the servers. The caller closes it.
func (r *remote) client(opts ...client.Option) (*client.Client, error) {
	return r.clientOf(r.servers(), opts...)
}

func (r *remote) clientOf(servers []string, opts ...client.Option) (*client.Client, error) {
	credentials := []client.Option{
		client.WithCA(cmp.Or(r.ca, os.Getenv("REPLICATOR_CA"))),
		client.WithToken(cmp.Or(r.token, os.Getenv("REPLICATOR_TOKEN"))),
	}
	c, err := client.New(servers, append(credentials, opts...)...)
	if err != nil {
		return nil, usageError{err}
	}
	return c, nil
}

// withClient runs f with a client that soon gives up, since a person is waiting.
func withClient(cmd *cobra.Command, r *remote, f func(*client.Client) error) error {
	c, err := r.client(client.WithRetryFor(2*time.Second), reportRetries(cmd))
	if err != nil {
		return err
	}
	defer c.Close()
	return f(c)
}

// reportRetries prints failed attempts, and repeats an error at most twice a minute.
func reportRetries(cmd *cobra.Command) client.Option {
	const quietFor = 30 * time.Second
	printed, since := map[string]bool{}, time.Now()
	return client.WithRetryHook(func(err error) {
		if time.Since(since) > quietFor {
			printed, since = map[string]bool{}, time.Now()
		}
		if text := err.Error(); !printed[text] {
			printed[text] = true
			fmt.Fprintf(cmd.ErrOrStderr(), "%s; retrying\n", printable(text))
		}
	})
}
