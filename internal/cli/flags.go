package cli

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"replicator/client"
	"replicator/internal/base/units"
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

// accessAdvice names the flag that mends a wrong port, or a refusal of credentials
// in either direction. For any other error it is empty.
func accessAdvice(err error) string {
	if failed, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		if _, ok := errors.AsType[x509.HostnameError](failed); ok {
			return "Change --server, or add the host with `replicator cert renew DIR --host HOST`."
		}
		if invalid, ok := errors.AsType[x509.CertificateInvalidError](failed); ok && invalid.Reason == x509.Expired {
			return "`replicator cert renew DIR` renews it."
		}
		return "Pass the mesh's ca.pem with --ca, or set REPLICATOR_CA."
	}
	refused, ok := errors.AsType[*client.Error](err)
	switch {
	case err == nil:
		return ""
	// Neither of these errors has a type.
	case !ok && strings.Contains(err.Error(), "tls: certificate required"):
		return "That may be a region's listen.link, which is for its peers. Give --server its listen.http."
	case !ok && strings.Contains(err.Error(), "malformed HTTP response"):
		return "That may be a region's listen.grpc. Give --server its listen.http."
	case !ok:
		return ""
	case refused.Status == http.StatusUnauthorized:
		return "Pass a token that this region knows with --token, or set REPLICATOR_TOKEN."
	case refused.Status == http.StatusForbidden && strings.Contains(refused.Detail, "token"):
		return "Pass another with --token; `replicator token new` makes one."
	case refused.Status == http.StatusBadRequest && strings.HasPrefix(refused.Server, "http://") && strings.Contains(refused.Detail, "TLS"):
		return "Pass --server https://" + strings.TrimPrefix(refused.Server, "http://") + " and --ca with the mesh's ca.pem."
	}
	return ""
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
