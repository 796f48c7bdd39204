package api_test

import (
	"fmt"
	"testing"

	"replicator/internal/base/wire"
	"replicator/internal/node/localmesh/meshtest"
)

func TestStatusSaysHowFarDigestsHaveBeenCompared(t *testing.T) {
	t.Parallel()
	a := meshtest.Start(t, "a", "b").URL("a")
	peer := func() wire.Peer { return decoded[wire.Status](t, send(t, "GET", a+"/v1/status", "")).Peers[0] }
	// An event settles at once, and the peer's digest comes with its next heartbeat.
	published := 0
	meshtest.Eventually(t, func() error {
		published++
		publish(t, feedOf(a, "s"), cloudEvent(fmt.Sprint(published)))
		if p := peer(); p.DigestLagSeconds == 0 {
			return fmt.Errorf("all is compared under traffic: %+v", p)
		}
		return nil
	})
	meshtest.Eventually(t, func() error {
		if p := peer(); p.Digest != wire.DigestAgrees || p.DigestLagSeconds != 0 {
			return fmt.Errorf("not all is compared at rest: %+v", p)
		}
		return nil
	})
}
