package fold

import (
	"errors"

	"replicator/internal/base/member"
	"replicator/internal/journal"
	"replicator/internal/mesh/sources"
	"replicator/internal/mesh/versions"
	"replicator/internal/rules"
)

// ExpectedVersions returns where the fold stands, and the versions once all that the journal holds has settled.
func (f *Fold) ExpectedVersions() (Progress, *versions.State, error) {
	for {
		p := f.Progress()
		expected, err := p.Versions.Expected(f.opts.Journal, p.Heads.Clock(), p.Roster.Members)
		if !errors.Is(err, journal.ErrTrimmed) || p.Versions == f.Progress().Versions {
			return p, expected, err
		}
	}
}

// ExpectedInputs returns the inputs of every rule, settled or not. After a failure it returns none.
func (f *Fold) ExpectedInputs() rules.Inputs {
	for {
		p := f.Progress()
		inputs, unsettled := p.Rules.Inputs, f.opts.Journal.NewReader(p.Heads.Clock(), journal.Query{Stream: RulesTopic})
		b, err := unsettled.Next()
		for b != nil && err == nil {
			inputs, err = inputs.With(b.Record())
			if err == nil {
				b, err = unsettled.Next()
			}
		}
		if err == nil {
			return inputs
		} else if !errors.Is(err, journal.ErrTrimmed) || p.Heads.Clock().Covers(f.Progress().Heads.Clock()) {
			return nil
		}
	}
}

// Frontier returns a member's last frontier in the journal, settled or not.
func (f *Fold) Frontier(of member.Member) (sources.Frontier, error) {
	p := f.Progress()
	table := p.Sources
	for r := f.opts.Journal.NewReader(p.Heads.Clock(), journal.Query{Stream: sources.Topic}); ; {
		b, err := r.Next()
		if errors.Is(err, journal.ErrTrimmed) && f.Progress().now > p.now {
			return f.Frontier(of)
		} else if b == nil {
			return table[of], err
		}
		table, err = table.With(b)
		if err != nil {
			return nil, err
		}
	}
}
