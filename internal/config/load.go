package config

import (
	"path/filepath"

	"replicator/internal/base/units"
	"replicator/internal/base/yamlfile"
)

// Load reads and checks the region's file at path.
func Load(path string) (Region, error) {
	root, err := yamlfile.Read(path)
	if err != nil {
		return Region{}, err
	}
	r := Region{Links: Links{MaxBytesPerSecond: DefaultMaxBytesPerSecond}, MaxSkew: DefaultMaxSkew}
	// Addresses are read last, since what they may be depends on the other keys.
	var listen, peers, cluster, webhooks *yamlfile.Node
	brokers, file := map[string]*yamlfile.Node{}, fileFrom(filepath.Dir(path))
	err = root.Decode(yamlfile.Fields{
		"region":   yamlfile.Into(&r.Name, parseName),
		"data_dir": yamlfile.Into(&r.DataDir, pathFrom(filepath.Dir(path))),
		"listen":   func(n *yamlfile.Node) error { listen = n; return nil },
		"peers":    func(n *yamlfile.Node) error { peers = n; return nil },
		"cluster":  func(n *yamlfile.Node) error { cluster = n; return nil },
		"webhooks": func(n *yamlfile.Node) error { webhooks = n; return nil },
		Pulsar:     func(n *yamlfile.Node) error { brokers[Pulsar] = n; return nil },
		Kafka:      func(n *yamlfile.Node) error { brokers[Kafka] = n; return nil },
		"links": func(n *yamlfile.Node) error {
			return n.Decode(yamlfile.Fields{
				"max_bytes_per_second":  yamlfile.Into(&r.Links.MaxBytesPerSecond, limit(units.ParseSize)),
				"max_events_per_second": yamlfile.Into(&r.Links.MaxEventsPerSecond, limit(parseCount)),
			})
		},
		"tls": func(n *yamlfile.Node) error {
			return n.Decode(yamlfile.Fields{
				"ca": yamlfile.Into(&r.TLS.CA, file), "cert": yamlfile.Into(&r.TLS.Cert, file), "key": yamlfile.Into(&r.TLS.Key, file),
			}, "ca", "cert", "key")
		},
		"tokens":   yamlfile.Into(&r.Tokens, file),
		"max_disk": yamlfile.Into(&r.MaxDisk, limit(units.ParseSize)),
		"max_skew": yamlfile.Into(&r.MaxSkew, parseSkew),
		"join":     yamlfile.Into(&r.Join, yamlfile.ParseBool),
		"insecure": yamlfile.Into(&r.Insecure, yamlfile.ParseBool),
	}, "region", "data_dir", "listen")
	if err == nil {
		err = r.readAddresses(listen, peers)
	}
	if err == nil && cluster != nil {
		err = r.readCluster(cluster)
	}
	for _, kind := range []string{Pulsar, Kafka} {
		if section := brokers[kind]; err == nil && section != nil {
			err = r.readBroker(kind, section, filepath.Dir(path))
		}
	}
	if err == nil && webhooks != nil {
		err = r.readWebhooks(webhooks, filepath.Dir(path))
	}
	if err == nil && r.Join && len(r.Peers) == 0 {
		err = root.Errorf("`join` is set, and there is no peer to get a snapshot from; name a member under `peers`")
	}
	if err != nil {
		return Region{}, err
	}
	return r, nil
}
