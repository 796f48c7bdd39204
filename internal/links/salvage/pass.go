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
	// pending has been read, but cannot be judged until its origin has delivered it or has been removed.
	pending *batch.Batch
	// runs are those of the last stranded batch that have not been dealt with.
	runs []run
	// ended is set once the source has no more batches.
	ended bool
}

func newPass(h history, s source) *pass {
	return &pass{history: h, source: s, branches: branches{}}
}

func (p *pass) done() bool { return p.ended && len(p.runs) == 0 }

// next looks at one batch, and returns it if it is stranded. moved is false at the end
// of the source, and while it cannot yet be told whether the batch is stranded.
func (p *pass) next() (stranded *batch.Batch, moved bool, err error) {
	if p.pending == nil && !p.ended {
		p.pending, err = p.source.Next()
		if err != nil {
			return nil, false, err
		}
		p.ended = p.pending == nil
	}
	b, j := p.pending, p.opts.Journal
	if b == nil {
		return nil, false, nil
	}
	if _, branched := p.branches[b.Origin]; !branched {
		// The roster is read before the heads: once the fold has removed a member, the journal has all of its batches.
		isMember := p.opts.Fold.Progress().Roster.Members.Has(member.Of(b.Origin))
		if head := j.Heads().OfMember(member.Of(b.Origin)); isMember && (head.Seq == 0 || head.Origin == b.Origin) && head.Seq < b.First {
			return nil, false, nil
		}
		if has, err := p.has(b.Last(), b.Hash, b.Stamp); has || err != nil {
			p.pending = nil
			return nil, true, err
		}
		p.branches.note(b, j)
	}
	p.pending = nil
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
