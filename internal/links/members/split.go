package members

import (
	"context"
	"fmt"
	"maps"
	"time"

	"replicator/internal/base/alarm"
	"replicator/internal/base/clock"
	"replicator/internal/base/member"
	"replicator/internal/links/admission"
	"replicator/internal/mesh/membership"
)

const (
	splitEvery = 2 * time.Second
	// splitLife spans the next inquiry, also if another peer is silent.
	splitLife = 5 * splitEvery
)

// watchSplit looks for a mesh that has become two. Regions that have removed each other
// have no link, so the one that used force goes on asking those that it removed.
func (mg *Manager) watchSplit(ctx context.Context) error {
	for clock.Sleep(ctx, mg.Clock, splitEvery) == nil {
		roster, peers := mg.roster(), mg.addresses()
		maps.DeleteFunc(peers, func(region string, _ []string) bool { return !forcedOut(roster, region) })
		for _, answer := range admission.Inquire(ctx, mg.self(), mg.Network, peers, true) {
			if answer.Err == nil && answer.GetRemoved() {
				mg.alarmOnSplit(answer.Peer)
			}
		}
	}
	return nil
}

// forcedOut reports whether a region was removed by survivors that were no majority.
func forcedOut(roster *membership.Roster, region string) bool {
	last, _ := roster.Latest(region)
	var members, lost member.Set
	for _, t := range roster.Tenures {
		if t.From <= last.Until && (t.Until == 0 || t.Until >= last.Until) {
			members = append(members, t.Member)
		}
		if t.Until == last.Until {
			lost = append(lost, t.Member)
		}
	}
	return last.Until != 0 && !membership.IsMajority(members, lost)
}

func (mg *Manager) alarmOnSplit(peer string) {
	mg.Alarms.RaiseFor(splitLife, alarm.SplitMesh, peer, fmt.Sprintf(
		"%s and %s have removed each other, and refuse each other's links: they settle different results; choose the side that stays, and run `region rejoin` in each region of the other",
		mg.Self.Region, peer))
}

// addresses gives those of every other region that has been a member. The region's file knows best.
func (mg *Manager) addresses() map[string][]string {
	peers := map[string][]string{}
	for _, t := range mg.roster().Tenures {
		if t.Region != mg.Self.Region && len(t.Addresses) > 0 {
			peers[t.Region] = t.Addresses
		}
	}
	maps.Copy(peers, mg.Config.Peers)
	return peers
}
