package workflow

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"

	"replicator/internal/workflow/sagaevent"
	"replicator/saga"
)

const (
	ruleIDSize  = 12
	cachedRules = 1024
)

// pin returns a rule from its JSON, which the store keeps once for all its instances.
func (t *table) pin(text string) (*saga.Rule, error) {
	sum := sha256.Sum256([]byte(text))
	id := sum[:ruleIDSize]
	if t.rules[string(id)] == nil {
		t.store.Put(append([]byte{ruleKeys}, id...), []byte(text))
	}
	return t.ruleByID(id)
}

func (t *table) ruleByID(id []byte) (*saga.Rule, error) {
	if rule := t.rules[string(id)]; rule != nil {
		return rule, nil
	}
	text, _ := t.store.Get(append([]byte{ruleKeys}, id...))
	rule, err := sagaevent.DecodeRule(string(text))
	if err != nil {
		return nil, fmt.Errorf("read a saga's rule: %w", cmp.Or(t.store.Err(), err))
	}
	t.remember(rule, bytes.Clone(id))
	return rule, nil
}

func (t *table) remember(rule *saga.Rule, id []byte) {
	if t.rules == nil || len(t.ruleIDs) >= cachedRules {
		t.rules, t.ruleIDs = map[string]*saga.Rule{}, map[*saga.Rule][]byte{}
	}
	t.rules[string(id)], t.ruleIDs[rule] = rule, id
}

func (t *table) ruleID(rule *saga.Rule) []byte {
	if t.ruleIDs[rule] == nil {
		stored, err := t.pin(string(sagaevent.EncodeRule(rule)))
		t.err = cmp.Or(t.err, err)
		t.remember(rule, t.ruleIDs[stored])
	}
	return t.ruleIDs[rule]
}
