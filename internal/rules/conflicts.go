package rules

import (
	"fmt"
	"slices"
	"strings"

	"replicator/conflict"
	"replicator/internal/base/yamlfile"
	"replicator/internal/event"
)

const maxListed = 256

var policies = []string{
	string(conflict.LastWriterWins), string(conflict.TypePriority), string(conflict.RegionPriority),
	string(conflict.Fields), string(conflict.Manual),
}

func (s *Stream) parseConflicts(n *yamlfile.Node, members []string) error {
	rule := &conflict.Rule{}
	err := n.Decode(yamlfile.Fields{
		"policy":     yamlfile.Into(&rule.Policy, parsePolicy),
		"order":      func(*yamlfile.Node) error { return nil }, // read below, once the policy is known
		"terminal":   intoTypeSet(&rule.Terminal),
		"compensate": s.parseCompensate,
	}, "policy")
	if err != nil {
		return err
	}
	s.Conflicts = rule
	order := n.At("order")
	given := order != n && len(order.Items()) > 0
	of, parse := "event types", event.ParseType
	switch rule.Policy {
	case conflict.TypePriority:
	case conflict.RegionPriority:
		of, parse = "regions", member(members)
	default:
		if given {
			return order.Errorf("the policy %s has no order; remove it, or use type-priority or region-priority", rule.Policy)
		}
		return nil
	}
	if !given {
		return order.Errorf("the policy %s needs `order`; list the %s, strongest first", rule.Policy, of)
	}
	rule.Order, err = parseList(order, parse)
	return err
}

func (s *Stream) parseCompensate(n *yamlfile.Node) error {
	entries, err := n.Entries()
	if err != nil || len(entries) == 0 {
		return err
	}
	if len(entries) > maxListed {
		return n.Errorf("there are %d entries; keep at most %d", len(entries), maxListed)
	}
	s.Compensate = map[string]string{}
	for _, entry := range entries {
		if _, err := event.ParseType(entry.Key); err != nil {
			return entry.Value.Errorf("%w", err)
		}
		var emit string
		if err := yamlfile.Into(&emit, event.ParseType)(entry.Value); err != nil {
			return err
		}
		s.Compensate[entry.Key] = emit
	}
	return nil
}

func parsePolicy(text string) (conflict.Policy, error) {
	return conflict.Policy(text), oneOf("policy", text, policies)
}

func member(members []string) func(string) (string, error) {
	return func(name string) (string, error) {
		if members == nil {
			return name, event.CheckName("region", name)
		}
		return name, oneOf("region", name, members)
	}
}

func oneOf(kind, word string, known []string) error {
	if slices.Contains(known, word) {
		return nil
	}
	return fmt.Errorf("unknown %s %.80q%s (known: %s)", kind, word, yamlfile.Suggest("the nearest", word, known), strings.Join(known, ", "))
}

func parseList(n *yamlfile.Node, parse func(string) (string, error)) (list []string, err error) {
	if len(n.Items()) > maxListed {
		return nil, n.Errorf("the list has %d entries; keep at most %d", len(n.Items()), maxListed)
	}
	for _, item := range n.Items() {
		var text string
		if err := yamlfile.Into(&text, parse)(item); err != nil {
			return nil, err
		}
		if slices.Contains(list, text) {
			return nil, item.Errorf("%q is listed twice; keep one", text)
		}
		list = append(list, text)
	}
	return list, nil
}

// intoTypeSet reads event types whose order means nothing.
func intoTypeSet(target *[]string) func(*yamlfile.Node) error {
	return func(n *yamlfile.Node) (err error) {
		*target, err = parseList(n, event.ParseType)
		slices.Sort(*target)
		return err
	}
}
