package links

import (
	"slices"
	"strings"

	"replicator/event"
	"replicator/internal/batch"
	"replicator/internal/pb/linkpb"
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
		Region: self.Region, Incarnation: self.Incarnation, Founders: ls.opts.Members, To: to,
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
	const maxNames = 256
	names := append([]string{h.GetRegion(), h.GetTo()}, h.GetFounders()...)
	for _, head := range h.GetHeads() {
		names = append(names, head.GetRegion())
	}
	return len(names) <= maxNames && !slices.ContainsFunc(names, func(name string) bool { return event.CheckName("region", name) != nil })
}

// check returns a refusal unless the sender of h is another member of this mesh,
// and its history agrees with this region's. Both ends check the other's hello.
func (ls *Links) check(h *linkpb.Hello) error {
	self, peer := ls.opts.Self, originOf(h)
	switch {
	case !wellFormed(h):
		return transport.Refuse("the other end did not introduce itself as a region")
	case h.GetOldestProtocol() > newestProtocol || h.GetNewestProtocol() < oldestProtocol:
		return transport.Refuse("%s speaks link protocols %d to %d, and %s speaks %d to %d; upgrade the older",
			peer.Region, h.GetOldestProtocol(), h.GetNewestProtocol(), self.Region, oldestProtocol, newestProtocol)
	case peer == self:
		return transport.Refuse("the address that %s has for %s leads back to %s itself; correct its peers", self.Region, h.GetTo(), self.Region)
	case !slices.Equal(h.GetFounders(), ls.opts.Members):
		return transport.Refuse("%s belongs to the mesh [%s], and %s to another, [%s]; correct their peers",
			peer.Region, strings.Join(h.GetFounders(), ", "), self.Region, strings.Join(ls.opts.Members, ", "))
	case peer.Region == self.Region:
		return transport.Refuse("two regions are named %s; correct their files", self.Region)
	case h.GetTo() != self.Region:
		return transport.Refuse("the address that %s has for %s leads to %s; correct its peers", peer.Region, h.GetTo(), self.Region)
	}
	claims := []batch.Dep{{Dot: vclock.Dot{Origin: peer}}}
	for _, head := range h.GetHeads() {
		claims = append(claims, batch.Dep{Dot: vclock.Dot{Origin: originOf(head), Seq: head.GetSeq()}, ShortHash: head.GetShortHash()})
	}
	return ls.gate.checkHistory(peer.Region, claims)
}
