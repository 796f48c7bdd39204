package config

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"replicator/internal/base/units"
	"replicator/internal/base/yamlfile"
	"replicator/internal/event"
)

// Defaults and limits of a webhook.
const (
	DefaultWebhookTimeout     = 15 * time.Second
	DefaultWebhookConcurrency = 8

	maxWebhooks           = 64
	maxWebhookName        = 48
	maxWebhookTimeout     = 10 * time.Minute
	maxWebhookConcurrency = 256
	// maxPosts bounds the concurrency of all webhooks together, and so their sockets and memory.
	maxPosts = 1024
)

// SecretPrefix begins a webhook's secret.
const SecretPrefix = "whsec_"

// Webhook posts the events of a stream to an endpoint.
type Webhook struct {
	Name, Stream string
	// URL may hold a password or a token, so only Origin is ever shown.
	URL        *url.URL
	SecretFile string
	TLS        *ClientTLS
	// Answer publishes each outcome, as a saga's worker does.
	Answer      bool
	Timeout     time.Duration
	Concurrency int
	Group       Group
}

// Group holds the settings of a webhook's group. A zero value stands for the default of any group.
type Group struct {
	Types                  []string
	Home, Settled, FromEnd bool
	Lease                  time.Duration
	MaxDeliveries          int
	DeadLetter             string
}

// Origin returns the scheme, host and port of the URL.
func (w Webhook) Origin() string { return w.URL.Scheme + "://" + w.URL.Host }

// readWebhooks must be called after `insecure` has been read.
func (r *Region) readWebhooks(list *yamlfile.Node, dir string) error {
	posts := 0
	for _, n := range list.Items() {
		w, err := readWebhook(n, fileFrom(dir))
		if err != nil {
			return err
		}
		posts += w.Concurrency
		exposed := w.URL.Scheme == "http" && !IsLoopback(net.JoinHostPort(w.URL.Hostname(), "80"))
		switch {
		case exposed && w.URL.User != nil && !r.Insecure:
			return n.At("url").Errorf("the password would cross the network in the clear; use https, or add `insecure: true` on a network that you trust")
		case slices.ContainsFunc(r.Webhooks, func(other Webhook) bool { return other.Name == w.Name }):
			return n.At("name").Errorf("another webhook is named %s; give each its own name", w.Name)
		case len(r.Webhooks) == maxWebhooks:
			return n.Errorf("a region can have at most %d webhooks", maxWebhooks)
		case posts > maxPosts:
			return n.Errorf("the webhooks' `concurrency` adds up to more than %d; lower it", maxPosts)
		}
		r.Webhooks = append(r.Webhooks, w)
	}
	return nil
}

func readWebhook(n *yamlfile.Node, file func(string) (string, error)) (Webhook, error) {
	w := Webhook{Timeout: DefaultWebhookTimeout, Concurrency: DefaultWebhookConcurrency}
	g := &w.Group
	err := n.Decode(yamlfile.Fields{
		"name":   yamlfile.Into(&w.Name, parseWebhookName),
		"stream": yamlfile.Into(&w.Stream, func(text string) (string, error) { return text, event.CheckName("stream", text) }),
		"url":    yamlfile.Into(&w.URL, parseEndpoint),
		"secret_file": yamlfile.Into(&w.SecretFile, func(text string) (string, error) {
			if strings.HasPrefix(strings.TrimSpace(text), SecretPrefix) {
				return "", errors.New("this looks like the secret itself; put it in a file, and name the file here")
			}
			return file(text)
		}),
		"tls":            func(n *yamlfile.Node) error { return readClientTLS(&w.TLS, n, file) },
		"answer":         yamlfile.Into(&w.Answer, yamlfile.ParseBool),
		"timeout":        yamlfile.Into(&w.Timeout, durationUpTo(maxWebhookTimeout)),
		"concurrency":    yamlfile.Into(&w.Concurrency, countUpTo(maxWebhookConcurrency)),
		"types":          g.readTypes,
		"scope":          yamlfile.Into(&g.Home, either("all", "home")),
		"order":          yamlfile.Into(&g.Settled, either("live", "settled")),
		"from":           yamlfile.Into(&g.FromEnd, either("start", "end")),
		"lease":          yamlfile.Into(&g.Lease, durationUpTo(time.Hour)),
		"max_deliveries": yamlfile.Into(&g.MaxDeliveries, countUpTo(1000)),
		"dead_letter":    yamlfile.Into(&g.DeadLetter, parseDeadLetter),
	}, "name", "stream", "url", "secret_file")
	switch {
	case err != nil:
		return w, err
	case w.TLS != nil && w.URL.Scheme != "https":
		return w, n.At("url").Errorf("`tls` is set, and this URL would not use it; begin it with https://")
	case w.Answer && event.IsReserved(w.Stream):
		return w, n.At("answer").Errorf("%s is a derived stream, so no answer can be published to it; leave `answer` out", w.Stream)
	case g.DeadLetter == w.Stream:
		return w, n.At("dead_letter").Errorf("this is the webhook's own stream; name another, or leave it out for %s", event.RejectedStream)
	}
	return w, nil
}

func (g *Group) readTypes(list *yamlfile.Node) error {
	for _, n := range list.Items() {
		var eventType string
		if err := yamlfile.Into(&eventType, event.ParseType)(n); err != nil {
			return err
		}
		g.Types = append(g.Types, eventType)
	}
	return nil
}

func parseWebhookName(text string) (string, error) {
	if !event.IsName(text) || len(text) > maxWebhookName {
		return "", fmt.Errorf("%.80q is not a webhook's name; use up to %d lower-case letters, digits, '.', '_' and '-', starting with a letter or digit", text, maxWebhookName)
	}
	return text, nil
}

// parseEndpoint quotes no part of the URL in its errors, since any part may be a secret.
func parseEndpoint(text string) (*url.URL, error) {
	text = strings.TrimSpace(text)
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || strings.ContainsAny(text, " #") {
		return nil, errors.New("this is not an endpoint's URL; write https://HOST/PATH, and percent-encode any space, '#' or '%', and any sign in a password")
	}
	port, err := strconv.ParseUint(u.Port(), 10, 16)
	if u.Port() != "" && (err != nil || port == 0) {
		return nil, errors.New("the URL's port must be from 1 to 65535")
	}
	return u, nil
}

func durationUpTo(most time.Duration) func(string) (time.Duration, error) {
	return func(text string) (time.Duration, error) {
		d, err := units.ParseDuration(text)
		if err == nil && (d <= 0 || d > most) {
			err = fmt.Errorf("%.64q must be above 0, and at most %s", text, units.FormatDuration(most))
		}
		return d, err
	}
}

func countUpTo(most int64) func(string) (int, error) {
	return func(text string) (int, error) {
		n, err := parseCount(text)
		if err != nil || n < 1 || n > most {
			return 0, fmt.Errorf("%.64q is not a number from 1 to %d", text, most)
		}
		return int(n), nil
	}
}
