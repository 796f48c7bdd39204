package setup

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"path"
	"slices"
	"strconv"
	"time"

	"replicator/internal/config"
)

// AddRegion writes the folder of a region that is to be admitted, which starts as one node. With
// port 0 it takes the next that is free in the mesh. It also returns the URLs of the other nodes.
func (m *Mesh) AddRegion(region, host string, port int, validity time.Duration) (_ Node, others []string, err error) {
	if err := checkName("region", region); err != nil {
		return Node{}, nil, err
	}
	n := Node{Region: region}
	n.Host, err = parseHost(cmp.Or(host, loopback))
	if err != nil {
		return Node{}, nil, err
	}
	links := map[string][]string{}
	for _, f := range m.nodes {
		other := f.text("region")
		if other == "" || other == region {
			continue
		}
		if api := m.dialAddress(f, "http"); api != "" {
			_, taken := splitAddress(api)
			others = append(others, "https://"+api)
			n.Port = max(n.Port, taken+1)
		}
		if link := m.dialAddress(f, "link"); link != "" {
			links[other] = append(links[other], link)
		}
	}
	if len(links) == 0 || len(others) == 0 {
		return Node{}, nil, fmt.Errorf("no other %s in %s gives the addresses of a region to join", RegionFile, m.dir)
	}
	if len(links) >= config.MaxMembers {
		return Node{}, nil, fmt.Errorf("%s has %d regions, the most in a mesh; move away the folders of those that were removed", m.dir, len(links))
	}
	n.Port = cmp.Or(port, n.Port)
	if err := checkPorts(n.Port, 1); err != nil {
		return Node{}, nil, err
	}
	var peers []peer
	for _, other := range slices.Sorted(maps.Keys(links)) {
		peers = append(peers, peer{other, links[other]})
	}
	content, err := m.credentials(region, region, []string{n.Host}, validity)
	if err != nil {
		return Node{}, nil, err
	}
	content[path.Join(region, RegionFile)] = n.regionFile(nil, peers, true)
	return n, others, create(m.dir, content)
}

// dialAddress returns the address at which others dial one of a node's listeners, or nothing.
func (m *Mesh) dialAddress(f folder, listener string) string {
	host, port := splitAddress(f.text("listen", listener))
	if port == 0 {
		return ""
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = m.hostOf(f)
	}
	return net.JoinHostPort(host, strconv.Itoa(port))
}

// hostOf returns the host of a node that listens on every interface. It looks in
// the node's cluster, then in its peers' files, then in its certificate.
func (m *Mesh) hostOf(f folder) string {
	if host, _ := splitAddress(f.text("cluster", "nodes", f.text("cluster", "node"))); host != "" {
		return host
	}
	for _, other := range m.nodes {
		if host, _ := splitAddress(other.text("peers", f.text("region"))); host != "" {
			return host
		}
	}
	if c, err := f.certificate(); err == nil {
		for _, host := range hostsOf(c) {
			if _, err := parseHost(host); err == nil && !(Node{Host: host}).Local() {
				return host
			}
		}
	}
	return loopback
}

// splitAddress returns zero values if the text is not an address.
func splitAddress(address string) (host string, port int) {
	host, digits, _ := net.SplitHostPort(address)
	port, _ = strconv.Atoi(digits)
	return host, port
}
