package workflow

import (
	"time"

	"replicator/internal/base/member"
	"replicator/saga"
	"replicator/vclock"
)

// An answer wakes an instance that waits for a region, so it is looked at only to notice a silent worker there.
const (
	minUnheardPause = 100 * time.Millisecond
	maxUnheardPause = time.Minute
)

// unheard returns the steps whose last compensation is for another region, which has not confirmed that it holds it.
// The command is in the journal and will get there, so another attempt would add nothing.
func (d *Driver) unheard(in *instance) (steps []int) {
	leader := in.Leader()
	if leader.Last().Kind != saga.SendCompensation {
		return nil
	}
	heads := d.opts.Journal.Heads()
	for i, step := range leader.Rule.Steps {
		attempts := leader.Attempts(saga.SendCompensation, i)
		tenure, named := d.roster.Latest(step.Region)
		if attempts == 0 || !named {
			continue
		}
		sent := leader.Decided(saga.Move{Kind: saga.SendCompensation, Step: i, Attempt: attempts})
		if worker := d.roster.Owner(tenure.Member); worker != member.Of(d.opts.Self) && !heads.OfMember(worker).Has(sent.Dot) {
			steps = append(steps, i)
		}
	}
	return steps
}

// nextLook returns when to see whether a region has been heard: after as long again as the instance has waited.
func nextLook(in *instance, now vclock.Stamp) vclock.Stamp {
	waited := now.Time().Sub(in.Leader().Last().Stamp.Time())
	return now.Add(min(max(waited, minUnheardPause), maxUnheardPause))
}
