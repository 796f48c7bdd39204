package region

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
func (r *Region) watchSplit(ctx context.Context) error {
	for clock.Sleep(ctx, r.seams.Clock, splitEvery) == nil {
		roster, peers := r.roster(), r.addresses()
		maps.DeleteFunc(peers, func(region string, _ []string) bool { return !forcedOut(roster, region) })
		for _, answer := range admission.Inquire(ctx, r.self(), r.seams.GRPC(), peers, true) {
			if answer.Err == nil && answer.GetRemoved() {
				r.alarmOnSplit(answer.Peer)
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

func (r *Region) alarmOnSplit(peer string) {
	r.alarms.RaiseFor(splitLife, alarm.SplitMesh, peer, fmt.Sprintf(
		"%s and %s have removed each other, and refuse each other's links: they settle different results; choose the side that stays, and run `region rejoin` in each region of the other",
		r.Name(), peer))
}

// addresses gives those of every other region that has been a member. The region's file knows best.
func (r *Region) addresses() map[string][]string {
	peers := map[string][]string{}
	for _, t := range r.roster().Tenures {
		if t.Region != r.Name() && len(t.Addresses) > 0 {
			peers[t.Region] = t.Addresses
		}
	}
	maps.Copy(peers, r.config.Peers)
	return peers
}
