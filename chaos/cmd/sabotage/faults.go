package main

import "replicator/chaos/internal/checker"

// fault is a bug that is put into the product on purpose.
type fault struct {
	name string
	// breaks is the promise that the checker must find broken. Any other failure does not count.
	// A fault that breaks Bounded is hunted with lopsided input.
	breaks checker.Promise
	edits  []edit
}

// edit replaces a text that stands exactly once in a file of the module.
type edit struct{ file, old, new string }

var faults = []fault{
	// The journal would notice the loss at the next start, and stop the region before a client saw it.
	{"no-fsync", checker.Durable, []edit{
		{"internal/journal/append.go", "err := t.file.Sync();", "err := error(nil);"},
		{"internal/journal/open.go", "!s.clock.Covers(j.opts.Known)", "false"},
	}},
	// A commit is one step of the simulator, so an early answer shows as one that a failed commit cannot take back.
	{"ack-before-commit", checker.Durable, []edit{
		{"internal/journal/ingest/commit.go", "r.err = stopped(err)", ""},
	}},
	{"ack-before-peers", checker.Durable, []edit{
		{"internal/api/requests/publish.go", "return len(lacking) == 0", "return true"},
	}},
	{"refuse-when-cut-off", checker.Available, []edit{
		{"internal/journal/ingest/share.go", "return credit -", "if w.opts.Settled().Stamp().Add(8*time.Second) < held.Stamp() {\nreturn 0, limitedBy\n}\nreturn credit -"},
	}},
	{"no-duplicate-check", checker.Once, []edit{
		{"internal/journal/ingest/commit.go", "len(copies) == 0", "true"},
	}},
	{"no-twin-check", checker.Once, []edit{
		{"internal/fold/twins.go", "return other, true", "return other, false"},
	}},
	{"live-feed-repeats-twins", checker.Once, []edit{
		{"internal/fold/twins.go", "passed.Has(c.Dot)", "false"},
	}},
	{"wrong-window-sum", checker.Once, []edit{
		{"windowing/aggregate.go", "a.number.Add(b.number)", "b.number"},
	}},
	{"window-seals-early", checker.Once, []edit{
		{"windowing/watermark.go", "!watermark.Before(end.Add(t.Lateness))", "true"},
	}},
	// Every region makes these mistakes alike, so only a model can tell.
	{"join-reaches-half-as-far", checker.Once, []edit{
		{"internal/fold/joins/match.go", "last.Add(-t.rule.Within)", "last.Add(-t.rule.Within/2)"},
	}},
	{"weaker-write-wins", checker.Convergent, []edit{
		{"conflict/rule.go", "return x < y", "return x > y"},
	}},
	{"equal-fields-conflict", checker.Convergent, []edit{
		{"conflict/fields.go", " && !sameJSON(f.value, g.value)", ""},
	}},
	{"write-ends-open-conflict", checker.Convergent, []edit{
		{"conflict/manual.go", " || e.followUp && !h.followUp", ""},
	}},
	{"saga-skips-compensation", checker.Once, []edit{
		{"saga/undo.go", "step >= 0;", "step >= 1;"},
	}},
	{"saga-forgets-timed-out-step", checker.Once, []edit{
		{"saga/undo.go", "answer == nil || answer.Done", "answer != nil && answer.Done"},
	}},
	{"claim-does-not-wait", checker.Once, []edit{
		{"internal/workflow/claims.go", "!d.opts.Progress().Heads.Has(leader.Decided(claim).Dot)", "false"},
		{"internal/workflow/claims.go", "err == nil && !key.Final && !key.Settled", "false"},
		{"internal/workflow/claims.go", "isOwn && !key.Final", "false"},
	}},
	{"late-success-is-not-undone", checker.Once, []edit{
		{"saga/next.go", "d, pending = in.reopen()", ""},
	}},
	// The journal checks causes again, and would stop the region before a client saw anything.
	{"no-causal-gate", checker.Causal, []edit{
		{"internal/links/gate.go", "missing != none || err != nil", "err != nil"},
		{"internal/journal/segment.go", "!heads.Has(cuts.Clamp(dep.Dot))", "false"},
	}},
	{"stamp-from-wall-clock", checker.Causal, []edit{
		{"internal/journal/ingest/commit.go", "c.heads.Stamp().Next(", "c.heads.Of(c.opts.Self).Stamp.Next("},
	}},
	{"wall-clock-in-fold", checker.Convergent, []edit{
		{"internal/fold/fold.go", "f.derived.Kept = p.now,", "f.derived.Kept = vclock.StampOf(f.opts.Clock.Wall()),"},
	}},
	{"settle-early", checker.Final, []edit{
		{"internal/mesh/views/order.go", "\treturn false\n", "\tcontinue\n"},
	}},
	{"no-fence-at-the-gate", checker.Convergent, []edit{
		{"internal/links/roster.go", "Members.Without(ls.Fenced())", "Members"},
		{"internal/links/handshake.go", "case ls.Fenced().Has(member.Of(peer)):", "case false:"},
		{"internal/links/gate.go", "g.lost.Has(m) && (!g.signed || !needed) || ", ""},
	}},
	{"excused-by-one-fence", checker.Convergent, []edit{
		{"internal/mesh/membership/fence.go", "!theirs.Lost.Covers(lost) || ", ""},
	}},
	{"no-cut", checker.Convergent, []edit{
		{"internal/links/cut.go", "if !forked || ", "if true || !forked || "},
	}},
	{"nobody-is-suspended", checker.Available, []edit{
		{"internal/mesh/views/watch.go", "w.suspendAfter > 0 && m !=", "false && m !="},
	}},
	{"away-member-goes-idle", checker.Final, []edit{
		{"internal/fold/views.go", "!limited || l.until < limit", "limited && l.until < limit"},
	}},
	{"late-twin-counts-again", checker.Once, []edit{
		{"internal/fold/twins.go", "folded := p.Heads.Has(other.Dot) && ", "folded := other.Compare(at) < 0 && p.Heads.Has(other.Dot) && "},
	}},
	{"late-batch-is-sealed-out", checker.Once, []edit{
		{"internal/fold/windows/seal.go", "if at.isLate() {", "if false {"},
	}},
	{"late-write-wins", checker.Convergent, []edit{
		{"conflict/rule.go", "return a.madeAt().Compare(b.madeAt()) > 0", "return false"},
	}},
	{"partial-result-stays", checker.Loud, []edit{
		{"internal/fold/windows/late.go", "w == nil || !w.closed", "w == nil || w.closed"},
	}},
	{"late-events-trimmed-early", checker.Durable, []edit{
		{"internal/mesh/retention/delays.go", "kept = min(kept, d.from)", "kept = min(kept, horizon+0*d.from)"},
	}},
	{"store-failure-ignored", checker.Convergent, []edit{
		{"internal/storage/store/checkpoint.go", "newRun(s.file.take(), false))); err != nil {\n\t\treturn err", "newRun(s.file.take(), false))); err != nil {\ns.file.written()"},
	}},
	{"join-step-unbounded", checker.Bounded, []edit{
		{"internal/fold/joins/steps.go", "return cost >= t.step.limit", "return false"},
	}},
	{"large-key-read-for-each-write", checker.Bounded, []edit{
		{"internal/fold/keyed/cache.go", "isLarge := size > ", "isLarge := false && size > "},
	}},
	{"session-step-unbounded", checker.Bounded, []edit{
		{"internal/fold/windows/replaced.go", "fewReplaced = 4", "fewReplaced = 1 << 30"},
		{"internal/fold/windows/steps.go", " || s.bytes >= stepBytes", ""},
	}},
	{"silent-link-stays-up", checker.Loud, []edit{
		{"internal/links/connection.go", "c.now-c.readAt >", "false && c.now-c.readAt >"},
	}},
}
