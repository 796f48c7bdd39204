package config

import (
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"replicator/internal/base/yamlfile"
)

// readAddresses fills Listen and Peers; peers may be nil.
func (r *Region) readAddresses(listen, peers *yamlfile.Node) error {
	taken := owners{}
	own := func(key string, target *string) func(*yamlfile.Node) error {
		return yamlfile.Into(target, func(address string) (string, error) {
			if err := taken.claim(address, "listen."+key); err != nil {
				return "", err
			}
			return address, r.checkExposure(address)
		})
	}
	err := listen.Decode(yamlfile.Fields{
		"http": own("http", &r.Listen.HTTP),
		"grpc": own("grpc", &r.Listen.GRPC),
		"link": own("link", &r.Listen.Link),
	}, "http")
	if err != nil || peers == nil {
		return err
	}
	if err := r.readPeers(peers, taken); err != nil {
		return err
	}
	if len(r.Peers) > 0 && r.Listen.Link == "" {
		return listen.Errorf(`the key "link" is missing; add the address that the peers pull from`)
	}
	return nil
}

// checkExposure refuses to listen unprotected where other machines can connect.
func (r *Region) checkExposure(address string) error {
	var missing []string
	if r.TLS == (TLS{}) {
		missing = append(missing, "`tls`")
	}
	if r.Tokens == "" {
		missing = append(missing, "`tokens`")
	}
	if len(missing) == 0 || r.Insecure || IsLoopback(address) {
		return nil
	}
	return fmt.Errorf("%s is beyond loopback, where anyone who reaches it could read and write events; add %s (see `replicator init`), use 127.0.0.1, or add `insecure: true` on a network that you trust", address, strings.Join(missing, " and "))
}

func (r *Region) readPeers(peers *yamlfile.Node, taken owners) error {
	entries, err := peers.Entries()
	if err != nil {
		return err
	}
	if len(entries) >= MaxMembers {
		return peers.Errorf("this region and its %d peers are more than the %d members that a mesh can have", len(entries), MaxMembers)
	}
	r.Peers = make(map[string][]string, len(entries))
	for _, peer := range entries {
		if _, err := parseName(peer.Key); err != nil {
			return peer.Value.Errorf("%w", err)
		}
		if peer.Key == r.Name {
			return peer.Value.Errorf("this is the region's own name; list only the others")
		}
		nodes := peer.Value.Items()
		if len(nodes) == 0 {
			return peer.Value.Errorf("the peer has no address; give that of its listen.link")
		}
		for _, node := range nodes {
			address, err := node.Text()
			if err != nil {
				return err
			}
			if err := taken.claim(address, "peers."+peer.Key); err != nil {
				return node.Errorf("%w", err)
			}
			if err := CheckDialable(address); err != nil {
				return node.Errorf("%w", err)
			}
			r.Peers[peer.Key] = append(r.Peers[peer.Key], address)
		}
	}
	return nil
}

// CheckDialable returns an error unless address names a host and a port.
func CheckDialable(address string) error {
	if err := (owners{}).claim(address, ""); err != nil {
		return err
	}
	const longestAddress = 260
	if host, port, _ := net.SplitHostPort(address); host == "" || port == "0" || len(address) > longestAddress {
		return fmt.Errorf("%.80q cannot be dialled; give the peer's host and port", address)
	}
	return nil
}

// owners gives the key under which each address was first seen.
type owners map[string]string

// claim checks that address is well formed and serves one purpose only.
func (o owners) claim(address, key string) error {
	host, port, err := net.SplitHostPort(address)
	number, portErr := strconv.ParseUint(port, 10, 16)
	if err != nil || portErr != nil || strings.ContainsAny(host, " /,@") {
		return fmt.Errorf("%.80q is not an address; write HOST:PORT, like 127.0.0.1:7100, with no scheme", address)
	}
	if owner, ok := o[address]; ok && number != 0 {
		return fmt.Errorf("%s is also the address of %s; give each its own", address, owner)
	}
	o[address] = key
	return nil
}

// IsLoopback reports whether a listener on host:port can be reached only from this machine.
func IsLoopback(address string) bool {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return false
	}
	ip, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || (err == nil && ip.IsLoopback())
}
