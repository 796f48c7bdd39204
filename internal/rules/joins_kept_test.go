package rules_test

import (
	"strings"
	"testing"

	"replicator/internal/rules"
)

func TestAJoinMustNotOutlastItsEvents(t *testing.T) {
	parse := func(rest string) error {
		_, err := rules.Parse("rules.yaml", []byte("joins:\n  j: {left: {stream: a}, right: {stream: b}, "+rest+"}"), rules.Options{})
		return err
	}
	if err := parse("within: 60d"); err == nil || !strings.Contains(err.Error(), "retention is 45d") {
		t.Errorf("got %v; want a refusal that names the retention", err)
	}
	for _, kept := range []string{"within: 45d", "within: 60d, lateness: 1h"} {
		if err := parse(kept); err != nil {
			t.Errorf("%s: %v", kept, err)
		}
	}
}
