package region

import (
	"context"
	"slices"
	"strings"

	"replicator/internal/base/problem"
	"replicator/internal/base/units"
	"replicator/internal/base/wire"
	"replicator/internal/event"
	"replicator/internal/fold/derived"
	"replicator/internal/journal"
	"replicator/internal/rules"
	"replicator/vclock"
)

// Publish stores events, and returns when they are as safe as p.Ack asks. It
// keeps no reference to them.
func (r *Region) Publish(ctx context.Context, p Publish) (wire.Receipt, error) {
	if err := r.checkPublish(p); err != nil {
		return wire.Receipt{}, err
	}
	if err := r.await(ctx, p.After, false); err != nil {
		return wire.Receipt{}, err
	}
	if err := r.checkEvents(p); err != nil {
		return wire.Receipt{}, err
	}
	cond, err := r.conditionOf(ctx, p)
	if err != nil {
		return wire.Receipt{}, err
	}
	result, err := r.writer.Publish(ctx, p.Stream, p.Events, cond)
	if err != nil {
		return wire.Receipt{}, err
	}
	cursor := journal.Cursor{Order: journal.Live, Stream: journal.StreamTag(p.Stream), Clock: result.Held}
	receipt := wire.Receipt{Accepted: result.Accepted, Duplicates: result.Duplicates, Cursor: cursor.String()}
	if p.Ack == AckLocal {
		return receipt, nil
	}
	defer r.writer.Hurry()()
	var lacking []string
	safe, err := r.until(ctx, p.After.timeout(), false, func() bool {
		lacking = r.lacking(result.Stored, p.Ack)
		return len(lacking) == 0
	})
	if !safe && err == nil {
		err = problem.New(problem.Timeout, "the events are stored here, in %s, and will be replicated, but after %s they are not confirmed by %s; sending them again is safe",
			r.dir.Self.Region, units.FormatDuration(p.After.timeout()), strings.Join(lacking, " or "))
	}
	return receipt, err
}

func (r *Region) checkPublish(p Publish) error {
	if err := checkName("stream", p.Stream); err != nil {
		return err
	}
	if derived.Reserved(p.Stream) {
		return problem.New(problem.Invalid, "%s is a derived stream, which cannot be published to; choose a name that does not start with %s",
			p.Stream, strings.Join(derived.Prefixes, " "))
	}
	if p.Ack == AckRemote && len(r.roster().Members) == 1 {
		return problem.New(problem.Invalid, "ack=remote needs another region, and %s has no peers; use ack=local", r.dir.Self.Region)
	}
	return r.checkMember()
}

// checkEvents applies the settled rules of the stream.
func (r *Region) checkEvents(p Publish) error {
	rule := r.fold.Progress().Rules.Streams[p.Stream]
	for i := range p.Events {
		e := &p.Events[i]
		if rule.Conflicts != nil && e.Subject() == nil {
			return problem.New(problem.Invalid, "event %d (id %q) has no `subject`, which is the key in the keyed stream %s", i+1, e.ID(), p.Stream)
		}
		if rule.Schema != nil && !isBareDeletion(rule, e) {
			if err := rule.Schema.Check(e.Data()); err != nil {
				return problem.New(problem.Invalid, "event %d (id %q) does not fit the schema of %s: %w", i+1, e.ID(), p.Stream, err)
			}
		}
		if home := e.Home(); home != nil {
			// A removed region has an heir.
			if _, known := r.roster().Latest(string(home)); !known {
				return problem.New(problem.Invalid, "event %d: homeregion %q is not a member, so no worker would get the event; use one of %s", i+1, home, r.roster().Members)
			}
		}
	}
	return nil
}

// lacking returns the peers that have not shown that they hold stored, or none
// if enough have.
func (r *Region) lacking(stored vclock.Clock, ack Ack) (peers []string) {
	members := r.awaited()
	held := r.journal.Heads()
	stored = r.journal.Cuts().ClampAll(stored)
	var elsewhere vclock.Clock
	for _, member := range members {
		if member.Region == r.Name() {
			continue
		}
		theirs := held.OfMember(member).Clock()
		elsewhere = elsewhere.Merge(theirs)
		if !theirs.Covers(stored) {
			peers = append(peers, member.Region)
		}
	}
	if ack == AckRemote && elsewhere.Covers(stored) {
		return nil
	}
	if ack == AckRemote && len(members) == 1 {
		return []string{"another region"}
	}
	return peers
}

// isBareDeletion is true for a deletion without data, which no schema should have to allow for.
func isBareDeletion(rule rules.Stream, e *event.Event) bool {
	bare := (e.Data() == nil || string(e.Data()) == "null") && e.Attribute("data_base64") == nil
	return rule.Conflicts != nil && bare && slices.Contains(rule.Conflicts.DeleteOn, string(e.Type()))
}
