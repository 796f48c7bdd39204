package scenario

import (
	"fmt"
	"testing"

	"replicator/internal/config"
	"replicator/internal/node"
)

func TestALimitBelowTheRateOfNewEventsRaisesAnAlarm(t *testing.T) {
	m := start(t, "a b", func(o *node.Options) { o.Config.Links.MaxEventsPerSecond = 10 })
	m.eventually(m.healthy)
	sent, alarmed := 0, m.alarmed("b", "never-catches-up", "b will never catch up with a")
	m.hurry(func() error {
		m.publish("a", "s", events(numbered(fmt.Sprint(sent, "-"), 50)...))
		sent += 50
		return alarmed()
	})
	m.hurry(func() error {
		p := m.peer("b", "a")
		return unless(p.State == "catching-up" && p.CatchUpEventsPerSecond > 0 && p.SecondsLeft != nil, "with no new events, the link shows %+v", p)
	})
	m.Node("b").SetLimits(config.Links{})
	m.converge(sent)
	m.hurry(m.healthy)
}
