package salvage

import (
	"replicator/internal/base/member"
	"replicator/internal/journal/batch"
)

// stepBatches bounds the batches that one step looks at.
const stepBatches = 256

// pass reads a source once, and picks out what is stranded.
type pass struct {
	history
	source   source
	branches branches
	// held has been read, and waits for its origin to deliver it or to be removed.
	held *batch.Batch
	// runs are those of the last stranded batch that have not been dealt with.
	runs []run
	// ended is set once the source is.
	ended bool
}

func newPass(h history, s source) *pass {
	return &pass{history: h, source: s, branches: branches{}}
}

func (p *pass) done() bool { return p.ended && len(p.runs) == 0 }

// next looks at one batch, and returns it if it is stranded. It has not moved at the
// end, or while that cannot be told.
func (p *pass) next() (stranded *batch.Batch, moved bool, err error) {
	if p.held == nil && !p.ended {
		p.held, err = p.source.Next()
		if err != nil {
			return nil, false, err
		}
		p.ended = p.held == nil
	}
	b, j := p.held, p.opts.Journal
	if b == nil {
		return nil, false, nil
	}
	if _, branched := p.branches[b.Origin]; !branched {
		// In this order, since the journal has all of a member once the fold has removed it.
		isMember := p.opts.Fold.Progress().Roster.Members.Has(member.Of(b.Origin))
		if head := j.Heads().OfMember(member.Of(b.Origin)); isMember && (head.Seq == 0 || head.Origin == b.Origin) && head.Seq < b.First {
			return nil, false, nil
		}
		if has, err := p.has(b.Last(), b.Hash, b.Stamp); has || err != nil {
			p.held = nil
			return nil, true, err
		}
		p.branches.note(b, j)
	}
	p.held = nil
	return b, true, nil
}

// advance looks at one batch, and makes its runs if it is stranded.
func (p *pass) advance() (moved bool, err error) {
	b, moved, err := p.next()
	if b != nil {
		p.runs, err = p.branches.runsOf(b)
	}
	return moved, err
}
