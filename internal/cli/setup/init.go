// Package setup writes and maintains a mesh's folder: its CA, and for each node a folder with all
// that it needs to run. It talks to no server. What it creates replaces nothing, and what
// it changes is replaced in one step. The CA's key is in no node's folder.
package setup

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"replicator/internal/api/access"
	"replicator/internal/config"
	"replicator/internal/mesh/pki"
)

// The names of files.
const (
	CAFile         = "ca.pem"
	AdminTokenFile = "admin.token"
	RegionFile     = "region.yaml"
	caKeyFile      = "ca-key.pem"
	nextKeyFile    = "ca-next-key.pem"
	certFile       = "node.pem"
	keyFile        = "node-key.pem"
	tokensFile     = "tokens.yaml"
	dataFolder     = "data"
)

// DefaultValidity is how long a node's certificate lasts.
const DefaultValidity = 365 * 24 * time.Hour

const (
	caName     = "replicator CA"
	caValidity = 10 * DefaultValidity
	loopback   = "127.0.0.1"
)

// Invalid is an error in what was asked for, and not in the files.
type Invalid struct{ error }

func invalidf(format string, args ...any) error { return Invalid{fmt.Errorf(format, args...)} }

// Plan describes a new mesh.
type Plan struct {
	Regions []string
	// Hosts gives a region one host for each node, or one for all. The default is loopback.
	Hosts map[string][]string
	// Nodes is the size of each region; with 0, a region has a node for each of its hosts.
	Nodes    int
	Port     int
	Validity time.Duration
}

// Init writes a new mesh's folder, and returns the nodes of each region.
func Init(dir string, p Plan) ([][]Node, error) {
	regions, err := p.layOut()
	if err != nil {
		return nil, err
	}
	ca, err := pki.NewCA(caName, pki.ValidFor(max(caValidity, p.Validity)))
	if err != nil {
		return nil, err
	}
	token, entry, err := access.NewToken("admin", access.Admin, nil)
	if err != nil {
		return nil, err
	}
	content := files{CAFile: ca.Cert, caKeyFile: ca.Key, AdminTokenFile: []byte(token + "\n")}
	for _, cluster := range regions {
		peers := peersOf(cluster[0].Region, regions)
		for _, n := range cluster {
			pair, err := ca.Issue(n.Region, []string{n.Host}, pki.ValidFor(p.Validity))
			if err != nil {
				return nil, err
			}
			content.addCredentials(n.Folder(), ca.Cert, pair, access.Format(entry))
			content[path.Join(n.Folder(), RegionFile)] = n.regionFile(cluster, peers, false)
		}
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	unlock, err := lock(dir)
	if err != nil {
		return nil, err
	}
	defer unlock()
	return regions, create(dir, content)
}

func (f files) addCredentials(folder string, bundle []byte, pair pki.Pair, tokens []byte) {
	for name, text := range (files{CAFile: bundle, certFile: pair.Cert, keyFile: pair.Key, tokensFile: tokens}) {
		f[path.Join(folder, name)] = text
	}
}

func peersOf(region string, regions [][]Node) (peers []peer) {
	for _, cluster := range regions {
		p := peer{region: cluster[0].Region}
		for _, n := range cluster {
			p.links = append(p.links, n.Link())
		}
		if p.region != region {
			peers = append(peers, p)
		}
	}
	return peers
}

// layOut gives every node its own ports, so that any of them can share a machine.
func (p Plan) layOut() (regions [][]Node, _ error) {
	if len(p.Regions) == 0 || len(p.Regions) > config.MaxMembers {
		return nil, invalidf("a mesh has 1 to %d regions, not %d; name them, like --regions a,b,c", config.MaxMembers, len(p.Regions))
	}
	for _, region := range slices.Sorted(maps.Keys(p.Hosts)) {
		if !slices.Contains(p.Regions, region) {
			return nil, invalidf("there is an address for %.80q, which is not one of the regions: %s", region, strings.Join(p.Regions, ", "))
		}
	}
	count := 0
	for i, region := range p.Regions {
		if slices.Contains(p.Regions[:i], region) {
			return nil, invalidf("the region %q is named twice", region)
		}
		cluster, err := p.layOutRegion(region, p.Port+count)
		if err != nil {
			return nil, err
		}
		regions = append(regions, cluster)
		count += len(cluster)
	}
	return regions, checkPorts(p.Port, count)
}

func (p Plan) layOutRegion(region string, port int) (cluster []Node, _ error) {
	if err := checkName("region", region); err != nil {
		return nil, err
	}
	hosts := p.Hosts[region]
	if len(hosts) == 0 {
		hosts = []string{loopback}
	}
	size := cmp.Or(p.Nodes, len(hosts))
	switch {
	case size != 1 && size != 3 && size != 5:
		return nil, invalidf("%s would have %d nodes; a region has 1, 3 or 5", region, size)
	case len(hosts) != 1 && len(hosts) != size:
		return nil, invalidf("%s has %d hosts for %d nodes; give one for each, or leave --nodes out", region, len(hosts), size)
	}
	for i := range size {
		host, err := parseHost(hosts[i%len(hosts)])
		if err != nil {
			return nil, err
		}
		n := Node{Region: region, Host: host, Port: port + i}
		if size > 1 {
			n.Name = string(rune('a' + i))
		}
		cluster = append(cluster, n)
	}
	return cluster, nil
}
