package cli

import (
	"cmp"
	"os"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"replicator/client"
	"replicator/internal/units"
)

const defaultServer = "http://127.0.0.1:7100"

// remote holds the flags of every command that talks to a region.
type remote struct {
	server []string
	token  string
	json   bool
}

// addRemoteFlags gives cmd --server, --token and --json. The environment is
// read later, so that --help never shows a token as a default.
func addRemoteFlags(cmd *cobra.Command) *remote {
	r := &remote{}
	cmd.Flags().StringArrayVar(&r.server, "server", nil, "`URL` of a region; repeat it or use commas for several (default $REPLICATOR_SERVER, or "+defaultServer+")")
	cmd.Flags().StringVar(&r.token, "token", "", "bearer token (default $REPLICATOR_TOKEN)")
	cmd.Flags().BoolVar(&r.json, "json", false, "print JSON")
	return r
}

func (r *remote) servers() []string {
	list := cmp.Or(os.Getenv("REPLICATOR_SERVER"), defaultServer)
	if len(r.server) > 0 {
		list = strings.Join(r.server, ",")
	}
	return strings.FieldsFunc(list, func(c rune) bool { return c == ',' || unicode.IsSpace(c) })
}

// client returns a client that fails over between all the servers. The caller closes it.
func (r *remote) client(opts ...client.Option) (*client.Client, error) {
	return r.clientOf(r.servers(), opts...)
}

func (r *remote) clientOf(servers []string, opts ...client.Option) (*client.Client, error) {
	token := strings.TrimSpace(cmp.Or(r.token, os.Getenv("REPLICATOR_TOKEN")))
	c, err := client.New(servers, append([]client.Option{client.WithToken(token)}, opts...)...)
	if err != nil {
		return nil, usagef("--server: %w", err)
	}
	return c, nil
}

// durationFlag is a flag that spells durations as files do, days included.
type durationFlag time.Duration

func (d *durationFlag) Type() string   { return "duration" }
func (d *durationFlag) String() string { return units.FormatDuration(time.Duration(*d)) }

func (d *durationFlag) Set(text string) error {
	value, err := units.ParseDuration(text)
	*d = durationFlag(value)
	return err
}
