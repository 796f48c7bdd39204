package links

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"replicator/internal/base/alarm"
	"replicator/internal/base/member"
	"replicator/internal/links/linkpb"
	"replicator/internal/mesh/membership"
)

// signer decides what this region's next fence is. Any goroutine may use it.
type signer struct {
	mu sync.Mutex
	// wanted covers the fence in the journal, and sent is the last given to the writer.
	wanted, sent membership.Fence
	// refusal says why another member's fence could not be signed, as of refusedAt.
	refusal   string
	refusedAt time.Duration
}

func (s *signer) refuse(now time.Duration, why string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refusal, s.refusedAt = why, now
}

// refusing returns the last refusal, unless the refused fence has not been heard of lately.
func (s *signer) refusing(now time.Duration) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if now-s.refusedAt > refusalLife {
		return ""
	}
	return s.refusal
}

func (s *signer) fence() membership.Fence {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.wanted
}

// Propose has this region sign a fence, and reports whether it may. The other
// survivors sign when they hear of it.
func (ls *Links) Propose(f membership.Fence) (ok bool) {
	members := ls.opts.Fold.Progress().Roster.Members
	ls.signer.mu.Lock()
	defer ls.signer.mu.Unlock()
	ls.signer.wanted, ok = ls.signer.wanted.Union(f, members, member.Of(ls.opts.Self))
	ls.wake()
	return ok
}

// Fenced returns the members that this region has fenced, or is about to.
func (ls *Links) Fenced() member.Set { return ls.signer.fence().Lost }

// KnowsMembers is false while an addition may have settled that the fold has yet
// to apply. A majority of an outdated epoch would prove nothing.
func (ls *Links) KnowsMembers() bool {
	return ls.opts.Fold.Waiting() || !ls.opts.Members.Adding(ls.opts.Fold.Progress().Heads)
}

// receiveFence adds another member's fence to the one that this region wants to sign, if it may.
func (ls *Links) receiveFence(by member.Member, f membership.Fence) {
	own, roster := ls.signer.fence(), ls.opts.Fold.Progress().Roster
	if own.Covers(f) || own.Lost.Has(by) || !roster.Members.Has(by) || !ls.KnowsMembers() {
		return
	}
	if slices.ContainsFunc(f.Lost, func(m member.Member) bool { return m.Epoch > roster.Epoch }) {
		return // it is heard again once that addition has settled here
	}
	if f.Lost.Has(member.Of(ls.opts.Self)) && len(roster.Members.Meet(own.Lost)) == 0 {
		return // nothing is blocked: the others need no fence of this region
	}
	if ls.refusesCuts(f, by.Region) {
		f.Cuts = nil
	}
	accepted := ls.Propose(f)
	if !accepted {
		ls.signer.refuse(ls.opts.Clock.Elapsed(), fmt.Sprintf(
			"%s is removing %s, and %s cannot agree: with those that it is removing itself (%s), it would not be among a majority; %s",
			by.Region, roster.Members.Meet(f.Lost), ls.opts.Self.Region, roster.Members.Meet(own.Lost), blockedAdvice))
	}
}

// hearHello takes a fence from a handshake or a beat. The journal would bring it too,
// but not past batches that depend on the other branch of a fork.
func (ls *Links) hearHello(h *linkpb.Hello) (signed membership.Fence) {
	rec, err := membership.ReadRecord(h.GetFence())
	if err != nil || rec.Fence == nil {
		return signed
	}
	ls.receiveFence(member.Of(originOf(h)), *rec.Fence)
	return *rec.Fence
}

// sign shuts the gate to the members that the wanted fence names, and writes the fence once the
// journal has all their batches that passed before. The fence's own clock then says how
// much of their histories this region holds.
func (ls *Links) sign() (worked bool) {
	fences := ls.opts.Members.Fences()
	if len(fences) > 0 && ls.now >= ls.hearAt {
		ls.hearAt = ls.now + lookEvery
		for _, s := range fences.ByTrust() {
			ls.receiveFence(s.By, s.Fence)
		}
	}
	wanted := ls.signer.fence()
	ls.watchRemoval(fences, wanted.Lost)
	signed := fences.Of(member.Of(ls.opts.Self)).Covers(wanted)
	ls.gate.fence(wanted.Lost, signed)
	if signed || ls.signer.sent.Covers(wanted) {
		return false
	}
	if !ls.gate.drained() {
		ls.stepAgainIn(lookEvery / 10)
		return false
	}
	err := ls.opts.Writer.Note(membership.Topic, membership.Record{Fence: &wanted}.Encode())
	if err != nil {
		return false // the next step tries again
	}
	ls.signer.sent = wanted
	return true
}

// blockedAfter is how long a removal may lack a survivor's fence before that is an alarm.
const blockedAfter = 10 * time.Second

// watchRemoval raises the alarm for a fence that was refused, or else for one that has
// long been missing. The second case catches regions that remove each other in a ring: they
// refuse each other's links, so none hears a fence that it would have to refuse.
func (ls *Links) watchRemoval(fences membership.Fences, fenced member.Set) {
	members := ls.opts.Fold.Progress().Roster.Members
	detail := ls.signer.refusing(ls.now)
	var unsigned member.Set
	if lost := members.Meet(fenced); len(lost) > 0 {
		unsigned = fences.Unsigned(members, lost)
		if detail == "" && len(unsigned) > 0 && ls.now-ls.unblockedAt > blockedAfter {
			detail = fmt.Sprintf("the removal of %s waits for %s to agree; if they are gone too, or are removing others, %s", lost, unsigned, blockedAdvice)
		}
	}
	if len(unsigned) == 0 {
		ls.unblockedAt = ls.now
	}
	if detail != ls.blockedDetail {
		ls.blockedDetail = detail
		ls.opts.Alarms.Set(alarm.RemovalBlocked, ls.opts.Self.Region, detail)
	}
}

const blockedAdvice = "choose the regions that stay, stop the others, and run `region remove --force` for all of those in one that stays"
