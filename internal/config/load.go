package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"replicator/internal/base/units"
	"replicator/internal/base/yamlfile"
)

var namePattern = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,62}$`)

// Load reads and checks the region's file at path.
func Load(path string) (Region, error) {
	root, err := yamlfile.Read(path)
	if err != nil {
		return Region{}, err
	}
	r := Region{Links: Links{MaxBytesPerSecond: DefaultMaxBytesPerSecond}, MaxSkew: DefaultMaxSkew}
	// Addresses are read last, since what they may be depends on the other keys.
	var listen, peers, cluster *yamlfile.Node
	brokers, file := map[string]*yamlfile.Node{}, fileFrom(filepath.Dir(path))
	err = root.Decode(yamlfile.Fields{
		"region":   yamlfile.Into(&r.Name, parseName),
		"data_dir": yamlfile.Into(&r.DataDir, pathFrom(filepath.Dir(path))),
		"listen":   func(n *yamlfile.Node) error { listen = n; return nil },
		"peers":    func(n *yamlfile.Node) error { peers = n; return nil },
		"cluster":  func(n *yamlfile.Node) error { cluster = n; return nil },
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
	if err == nil && r.Join && len(r.Peers) == 0 {
		err = root.Errorf("`join` is set, and there is no peer to get a snapshot from; name a member under `peers`")
	}
	if err != nil {
		return Region{}, err
	}
	return r, nil
}

func parseName(text string) (string, error) {
	if !namePattern.MatchString(text) {
		return "", fmt.Errorf("%.80q is not a region's name; use up to 63 lower-case letters, digits, '.', '_' and '-', starting with a letter or digit", text)
	}
	return text, nil
}

func pathFrom(dir string) func(string) (string, error) {
	return func(text string) (string, error) {
		if strings.TrimSpace(text) == "" {
			return "", errors.New("the path is empty; name a directory, like data")
		}
		if rest, ok := strings.CutPrefix(text, "~/"); ok {
			home, err := os.UserHomeDir()
			return filepath.Join(home, rest), err
		}
		if !filepath.IsAbs(text) {
			text = filepath.Join(dir, text)
		}
		return filepath.Abs(text)
	}
}

// limit reads "none" as 0, and refuses a written 0, which could mean either everything or nothing.
func limit(parse func(string) (int64, error)) func(string) (int64, error) {
	return func(text string) (int64, error) {
		if strings.EqualFold(text, "none") {
			return 0, nil
		}
		n, err := parse(text)
		if err == nil && n == 0 {
			err = errors.New("a limit must be above 0")
		}
		if err != nil {
			return 0, fmt.Errorf("%w; for no limit, write none", err)
		}
		return n, nil
	}
}

func parseCount(text string) (int64, error) {
	n, err := strconv.ParseUint(strings.ReplaceAll(text, "_", ""), 10, 63)
	if err != nil {
		return 0, fmt.Errorf("%.64q is not a count; write digits only, like 20000", text)
	}
	return int64(n), nil
}

func parseSkew(text string) (time.Duration, error) {
	d, err := units.ParseDuration(text)
	if err == nil && d == 0 {
		err = errors.New("no two clocks agree exactly; allow some skew, like 1m")
	}
	return d, err
}
