package setup

import (
	"fmt"
	"net"
	"net/netip"
	"path"
	"regexp"
	"strconv"
	"strings"

	"replicator/internal/config"
	"replicator/internal/event"
)

// DefaultPort is the HTTP port of the first node. Each further node has the next.
const DefaultPort = 7100

// The offsets of a node's other ports from its HTTP port.
const (
	grpcOffset = 100
	linkOffset = 200
	raftOffset = 300
)

// Node is one server, and its folder.
type Node struct {
	Region string
	// Name is empty in a region of one node.
	Name string
	// Host is where peers and clients reach it, and Port is that of its HTTP API.
	Host string
	Port int
}

// Folder is the node's folder, relative to the mesh's folder.
func (n Node) Folder() string { return path.Join(n.Region, n.Name) }

// URL is the base URL of the node's HTTP API.
func (n Node) URL() string { return "https://" + n.address(0) }

// Link is the address from which peers pull.
func (n Node) Link() string { return n.address(linkOffset) }

// Local reports whether it can be reached from its own machine only.
func (n Node) Local() bool { return config.IsLoopback(n.address(0)) }

func (n Node) address(offset int) string {
	return net.JoinHostPort(n.Host, strconv.Itoa(n.Port+offset))
}

// listener returns an address to listen on. A node that is not on loopback listens
// on every interface, since behind NAT no interface has the host's address.
func (n Node) listener(offset int) string {
	if n.Local() {
		return n.address(offset)
	}
	return ":" + strconv.Itoa(n.Port+offset)
}

// regionFile returns the text of its region.yaml. Names are quoted, or YAML would misread those like no, null and 1e3.
func (n Node) regionFile(cluster []Node, peers []peer, join bool) []byte {
	var b strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&b, format+"\n", args...) }
	line("# Run this node with `replicator serve --config region.yaml`. Paths are relative to this file.")
	line("region: %q\ndata_dir: %s", n.Region, dataFolder)
	if join {
		line("\n# Not a founder: with no data, it waits for `region add`, and starts from a peer's snapshot.\njoin: true")
	}
	line("\nlisten:")
	line("  http: %q  # API, dashboard and metrics", n.listener(0))
	line("  grpc: %q  # the client API over gRPC", n.listener(grpcOffset))
	line("  link: %q  # peers pull from here", n.listener(linkOffset))
	if len(peers) > 0 {
		line("\n# The listen.link of each node of the other regions.\npeers:")
	}
	for _, p := range peers {
		quoted := make([]string, len(p.links))
		for i, link := range p.links {
			quoted[i] = strconv.Quote(link)
		}
		list := strings.Join(quoted, ", ")
		if len(quoted) > 1 {
			list = "[" + list + "]"
		}
		line("  %q: %s", p.region, list)
	}
	if len(cluster) > 1 {
		line("\n# The nodes of this region. Each listens on its own address here. The first start needs them all.")
		line("cluster:\n  node: %q\n  nodes:", n.Name)
		for _, other := range cluster {
			line("    %q: %q", other.Name, other.address(raftOffset))
		}
	}
	line("\n# SIGHUP reloads these files. `replicator cert` and `replicator token` change them.")
	line("tls:\n  ca: %s\n  cert: %s\n  key: %s\ntokens: %s", CAFile, certFile, keyFile, tokensFile)
	line("\n# The most disk space to use, and the most to pull from each peer.")
	line("# max_disk: 200GiB\n# links: {max_bytes_per_second: 50MiB}")
	return []byte(b.String())
}

type peer struct {
	region string
	links  []string
}

var (
	hostPattern = regexp.MustCompile(`^([a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}$`)
	dotsDigits  = regexp.MustCompile(`^[0-9.]+$`)
)

func checkName(what, name string) error {
	if !event.IsName(name) {
		return invalidf("%.80q is not a %s's name; use up to 63 lower-case letters, digits, '.', '_' and '-', starting with a letter or digit", name, what)
	}
	switch name {
	case CAFile, caKeyFile, nextKeyFile, AdminTokenFile, certFile, keyFile, tokensFile, RegionFile:
		return invalidf("the folder of a %s named %q would take the place of that file; choose another name", what, name)
	}
	return nil
}

func parseHost(text string) (string, error) {
	const longestHost = 253
	host := strings.ToLower(strings.TrimSpace(text))
	if ip, err := netip.ParseAddr(strings.TrimSuffix(strings.TrimPrefix(host, "["), "]")); err == nil {
		ip = ip.Unmap()
		if ip.IsUnspecified() || ip.IsMulticast() || ip.Zone() != "" {
			return "", invalidf("%.80q cannot be dialled from another machine; give the address at which peers reach the node", text)
		}
		return ip.String(), nil
	}
	host = strings.TrimSuffix(host, ".")
	if len(host) > longestHost || !hostPattern.MatchString(host) || dotsDigits.MatchString(host) {
		return "", invalidf("%.80q is not a host; give a DNS name in ASCII or an IP address, with no scheme and no port (--port chooses the ports)", text)
	}
	return host, nil
}

func checkPorts(first, nodes int) error {
	if highest := 65535 - raftOffset - (nodes - 1); first < 1 || first > highest {
		return invalidf("the first port is %d; it must be from 1 to %d, to leave room for the others", first, highest)
	}
	return nil
}
