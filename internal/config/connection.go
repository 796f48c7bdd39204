package config

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"replicator/internal/base/yamlfile"
)

// readBroker must be called after `region` and `insecure` have been read.
func (r *Region) readBroker(kind string, section *yamlfile.Node, dir string) error {
	b, file := Broker{Kind: kind}, fileFrom(dir)
	fields := yamlfile.Fields{
		"tls":     func(n *yamlfile.Node) error { return readClientTLS(&b.TLS, n, file) },
		"sources": func(n *yamlfile.Node) error { return b.readSources(n, r.Name) },
		"sinks":   b.readSinks,
	}
	var hosts []string
	var encrypted bool
	required := "url"
	if kind == Pulsar {
		fields["token_file"] = yamlfile.Into(&b.TokenFile, file)
		fields["url"] = yamlfile.Into(&b.Addresses, func(url string) (_ []string, err error) {
			hosts, encrypted, err = parsePulsarURL(url)
			return []string{url}, err
		})
	} else {
		required = "brokers"
		fields["sasl"] = func(n *yamlfile.Node) error { return b.readSASL(n, file) }
		fields["brokers"] = b.readKafkaBrokers
	}
	if err := section.Decode(fields, required); err != nil {
		return err
	}
	if kind == Kafka {
		hosts, encrypted = b.Addresses, b.TLS != nil
	}
	exposed := !encrypted && slices.ContainsFunc(hosts, func(host string) bool { return !IsLoopback(host) })
	switch {
	case b.TLS != nil && !encrypted:
		return section.At("url").Errorf("`tls` is set, and this URL would not use it; write pulsar+ssl://HOST:6651")
	case exposed && !r.Insecure && (b.TokenFile != "" || b.SASL != nil && b.SASL.Mechanism == "plain"):
		return section.Errorf("the secret would cross the network in the clear; use TLS, or add `insecure: true` on a network that you trust")
	case len(b.Sources)+len(b.Sinks) == 0:
		return section.Errorf("there is nothing to read or write; add `sources` or `sinks`")
	}
	r.Brokers = append(r.Brokers, b)
	return nil
}

var errSecretInAddress = errors.New("an address cannot hold a user, a password or a query; put the secret in a file, and name that in `token_file` or `sasl`")

// parsePulsarURL gives each host a port, so that it can be checked like any address.
func parsePulsarURL(url string) (hosts []string, encrypted bool, err error) {
	if strings.ContainsAny(url, "@?") {
		return nil, false, errSecretInAddress
	}
	refusal := fmt.Errorf("%.80q is not a broker's URL; write pulsar://HOST:6650, or pulsar+ssl://HOST:6651", url)
	scheme, rest, _ := strings.Cut(url, "://")
	if scheme != "pulsar" && scheme != "pulsar+ssl" {
		return nil, false, refusal
	}
	for host := range strings.SplitSeq(strings.TrimSuffix(rest, "/"), ",") {
		if _, _, err := net.SplitHostPort(host); err != nil {
			host += ":6650"
		}
		if CheckDialable(host) != nil {
			return nil, false, refusal
		}
		hosts = append(hosts, host)
	}
	return hosts, scheme == "pulsar+ssl", nil
}

// readKafkaBrokers also takes the commas of Kafka's own bootstrap.servers.
func (b *Broker) readKafkaBrokers(n *yamlfile.Node) error {
	var items []string
	if err := texts(&items)(n); err != nil {
		return err
	}
	if len(items) == 0 {
		return n.Errorf("the list is empty; give HOST:PORT of at least one broker")
	}
	for address := range strings.SplitSeq(strings.Join(items, ","), ",") {
		address = strings.TrimSpace(address)
		if strings.ContainsAny(address, "@?") {
			return n.Errorf("%w", errSecretInAddress)
		}
		if CheckDialable(address) != nil {
			return n.Errorf("%.80q is not a broker's address; write HOST:PORT, like 127.0.0.1:9092, with no scheme", address)
		}
		b.Addresses = append(b.Addresses, address)
	}
	return nil
}

func (b *Broker) readSASL(n *yamlfile.Node, file func(string) (string, error)) error {
	b.SASL = &SASL{}
	return n.Decode(yamlfile.Fields{
		"mechanism": yamlfile.Into(&b.SASL.Mechanism, func(text string) (string, error) {
			text = strings.ToLower(text)
			if !slices.Contains([]string{"plain", "scram-sha-256", "scram-sha-512"}, text) {
				return "", fmt.Errorf("%.64q is not supported; use plain, scram-sha-256 or scram-sha-512", text)
			}
			return text, nil
		}),
		"username":      yamlfile.Into(&b.SASL.Username, parseText),
		"password_file": yamlfile.Into(&b.SASL.PasswordFile, file),
	}, "mechanism", "username", "password_file")
}

func readClientTLS(target **ClientTLS, n *yamlfile.Node, file func(string) (string, error)) error {
	t := &ClientTLS{}
	if n.Kind() == yamlfile.Scalar {
		var on bool
		err := yamlfile.Into(&on, yamlfile.ParseBool)(n)
		if on {
			*target = t
		}
		return err
	}
	*target = t
	err := n.Decode(yamlfile.Fields{"ca": yamlfile.Into(&t.CA, file), "cert": yamlfile.Into(&t.Cert, file), "key": yamlfile.Into(&t.Key, file)})
	if err == nil && (t.Cert == "") != (t.Key == "") {
		return n.Errorf("`cert` and `key` go together; give both, or neither")
	}
	return err
}
