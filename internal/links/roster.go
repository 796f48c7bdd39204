package links

import (
	"slices"

	"replicator/internal/base/member"
)

// followRoster keeps one link to each other member that is not fenced.
func (ls *Links) followRoster() {
	roster, old := ls.opts.Fold.Progress().Roster, ls.all()
	peers := roster.Members.Without(ls.Fenced()).Without(member.Set{member.Of(ls.opts.Self)})
	if slices.EqualFunc(old, peers, func(l *link, m member.Member) bool { return l.member == m }) {
		return
	}
	var next []*link
	for _, m := range peers {
		if l := ls.linkTo(m); l != nil {
			next = append(next, l)
			continue
		}
		// A region's file knows better how a peer is reached from here.
		addresses := ls.opts.Peers[m.Region]
		if len(addresses) == 0 {
			tenure, _ := roster.Latest(m.Region)
			addresses = tenure.Addresses
		}
		next = append(next, newLink(ls, m, addresses))
	}
	for _, l := range old {
		if !peers.Has(l.member) {
			l.retire()
		}
	}
	ls.links.Store(&next)
}

func (ls *Links) all() []*link { return *ls.links.Load() }

func (ls *Links) linkTo(m member.Member) *link {
	for _, l := range ls.all() {
		if l.member == m {
			return l
		}
	}
	return nil
}
