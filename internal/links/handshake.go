package links

import (
	"fmt"
	"slices"
	"strings"

	"replicator/internal/base/member"
	"replicator/internal/event"
	"replicator/internal/journal/batch"
	"replicator/internal/links/linkpb"
	"replicator/internal/mesh/membership"
	"replicator/transport"
	"replicator/vclock"
)

// The versions of the link protocol that this program speaks.
const (
	oldestProtocol = 1
	newestProtocol = 1
)

func (ls *Links) hello(to string) *linkpb.Hello {
	self := ls.opts.Self
	h := &linkpb.Hello{
		OldestProtocol: oldestProtocol, NewestProtocol: newestProtocol,
		Region: self.Region, Incarnation: self.Incarnation, Founders: ls.opts.Founders, To: to,
	}
	if f := ls.opts.Members.Fences().Of(member.Of(self)); len(f.Lost) > 0 {
		h.Fence = membership.Record{Fence: &f}.Encode()
	}
	for _, head := range ls.opts.Journal.Heads() {
		h.Heads = append(h.Heads, &linkpb.Head{
			Region: head.Origin.Region, Incarnation: head.Origin.Incarnation,
			Seq: head.Seq, ShortHash: head.Hash.Short(), Events: head.Events,
		})
	}
	return h
}

func originOf(h interface {
	GetRegion() string
	GetIncarnation() uint64
},
) vclock.Origin {
	return vclock.Origin{Region: h.GetRegion(), Incarnation: h.GetIncarnation()}
}

// wellFormed makes sure that a hello's names are safe to repeat in logs and alarms.
func wellFormed(h *linkpb.Hello) bool {
	const maxNames = 2 + membership.MaxMembers + membership.MaxTenures
	names := append([]string{h.GetRegion(), h.GetTo()}, h.GetFounders()...)
	for _, head := range h.GetHeads() {
		names = append(names, head.GetRegion())
	}
	return len(names) <= maxNames && !slices.ContainsFunc(names, func(name string) bool { return event.CheckName("region", name) != nil })
}

// checkNames returns a refusal unless h is meant for this region, and comes from another of its mesh.
func (ls *Links) checkNames(h *linkpb.Hello) error {
	self, peer := ls.opts.Self, originOf(h)
	switch {
	case !wellFormed(h):
		return transport.Refuse("the other end did not introduce itself as a region")
	case h.GetOldestProtocol() > newestProtocol || h.GetNewestProtocol() < oldestProtocol:
		return transport.Refuse("%s speaks link protocols %d to %d, and %s speaks %d to %d; upgrade the older",
			peer.Region, h.GetOldestProtocol(), h.GetNewestProtocol(), self.Region, oldestProtocol, newestProtocol)
	case peer == self:
		return transport.Refuse("the address that %s has for %s leads back to %s itself; correct its peers", self.Region, h.GetTo(), self.Region)
	case !slices.Equal(h.GetFounders(), ls.opts.Founders):
		return transport.Refuse("%s belongs to the mesh [%s], and %s to another, [%s]; correct their peers",
			peer.Region, strings.Join(h.GetFounders(), ", "), self.Region, strings.Join(ls.opts.Founders, ", "))
	case peer.Region == self.Region:
		return transport.Refuse("two regions are named %s; correct their files", self.Region)
	case h.GetTo() != self.Region:
		return transport.Refuse("the address that %s has for %s leads to %s; correct its peers", peer.Region, h.GetTo(), self.Region)
	}
	return nil
}

func errRemoved(region, by string) error {
	return transport.Refuse("%s has been removed from the mesh of %s; run `region rejoin` in %[1]s", region, by)
}

// check returns a refusal unless the sender of h is a member, and its history agrees
// with this region's. Both ends check the other's hello.
func (ls *Links) check(h *linkpb.Hello) error {
	self, peer := ls.opts.Self, originOf(h)
	progress := ls.opts.Fold.Progress()
	roster := progress.Roster
	switch {
	case roster.Removed(member.Of(peer)):
		return errRemoved(peer.Region, self.Region)
	case ls.Fenced().Has(member.Of(peer)):
		return transport.Refuse("%s is removing %s; once that is done, run `region rejoin` in %[2]s", self.Region, peer.Region)
	}
	// The peer's fence may name a member whose history has forked. Once the next step has shut
	// the gate to that member, the fork is no reason to refuse.
	ls.hearHello(h)
	claims := []batch.Dep{{Dot: vclock.Dot{Origin: peer}}}
	for _, head := range h.GetHeads() {
		if m := member.Of(originOf(head)); m.Region == self.Region && m.Epoch > member.Of(self).Epoch {
			return transport.Refuse("%s knows %s as admitted in epoch %d, and this data directory is from before that; run `region rejoin` in %[2]s", peer.Region, self.Region, m.Epoch)
		}
		claims = append(claims, batch.Dep{Dot: vclock.Dot{Origin: originOf(head), Seq: head.GetSeq()}, ShortHash: head.GetShortHash()})
	}
	// The histories are compared before a peer is told to wait for its addition, since a region
	// that has lost its history would never hear of that.
	if err := ls.gate.checkHistory(peer.Region, claims); err != nil || roster.Members.Has(member.Of(peer)) {
		return err
	}
	// An addition settles nowhere before every member holds it.
	if _, known := roster.Latest(peer.Region); !known && !ls.opts.Members.Adding(progress.Heads) {
		return transport.Refuse("%s is not a member of the mesh of %s", peer.Region, self.Region)
	}
	return fmt.Errorf("the addition of %s has yet to settle in %s", peer.Region, self.Region)
}

// shakeHands checks the hello in a connection's first beat.
func (c *connection) shakeHands(h *linkpb.Hello) error {
	err := c.checkNames(h)
	switch {
	case err != nil:
		return err
	case h.GetRegion() != c.peer:
		return transport.Refuse("the address that %s has for %s leads to %s; correct its peers", c.opts.Self.Region, c.peer, h.GetRegion())
	case h.GetDismissed():
		c.dismissed.Store(true)
		return errRemoved(c.opts.Self.Region, c.peer)
	case member.Of(originOf(h)) != c.member:
		return fmt.Errorf("it runs as admitted in epoch %d, and %s expects epoch %d", member.Of(originOf(h)).Epoch, c.opts.Self.Region, c.member.Epoch)
	}
	return c.check(h)
}
