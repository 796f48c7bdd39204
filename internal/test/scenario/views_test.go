package scenario

import (
	"slices"
	"testing"
	"time"

	"replicator/client"
)

// awayIs checks who the regions settle without.
func (m *mesh) awayIs(regions []string, away ...string) func() error {
	return func() error {
		for _, region := range regions {
			if got := m.status(region).Away; !slices.Equal(got, away) {
				return unless(false, "%s has %v away, want %v", region, got, away)
			}
		}
		return nil
	}
}

func TestAMajoritySettlesWithoutARegionAndTakesItBack(t *testing.T) {
	m := start(t, "a b c")
	m.apply("suspend_after: 2s\n" + usageRule("tumbling: 1s, out_of_order: 1s, idle_after: 1s"))
	var list []usage
	publish := func(region string, ids ...string) {
		from := len(list)
		for _, id := range ids {
			list = append(list, usage{id, "used", "acme", m.clock.Wall(), "2"})
		}
		m.publish(region, "usage", encode(list[from:]...))
	}
	for _, away := range m.regions {
		others := slices.DeleteFunc(slices.Clone(m.regions), func(region string) bool { return region == away })
		m.Isolate(away)
		publish(away, numbered("late-"+away, 50)...)
		publish(others[0], "prompt-"+away)
		m.eventually(m.awayIs(others, away))
		m.eventually(func() error {
			return unless(slices.Contains(m.ids(others[1], "usage", client.Query{Settled: true}), "prompt-"+away), "the majority has not settled")
		})
		m.Heal()
		m.eventually(m.awayIs(m.regions))
		m.converge(len(list))
	}
	m.eventually(m.closed("usage"))
	m.wantResults("usage", batchResults(time.Second, list)...)
	m.eventually(m.sameDigests)
}
