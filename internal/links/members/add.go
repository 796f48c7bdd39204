package members

import (
	"cmp"
	"context"
	"slices"

	"replicator/internal/base/problem"
	"replicator/internal/base/wire"
	"replicator/internal/config"
	"replicator/internal/feed"
	"replicator/internal/feed/await"
	"replicator/internal/mesh/membership"
)

// maxAddresses bounds the nodes that an addition names.
const maxAddresses = 5

// Add admits a region. Nothing settles after that until the region has joined.
func (mg *Manager) Add(ctx context.Context, name string, addresses []string, after await.After, author string) (wire.MembersChange, error) {
	if err := cmp.Or(feed.CheckName("region", name), mg.CheckMember(), mg.AwaitCursor(ctx, after, true)); err != nil {
		return wire.MembersChange{}, err
	}
	roster := mg.roster()
	if err := mg.checkAddition(roster, name, addresses); err != nil {
		return wire.MembersChange{}, err
	}
	record := membership.Record{Addition: &membership.Addition{Epoch: roster.Epoch, Region: name, Addresses: addresses, Author: author}}
	result, err := mg.Writer.Record(ctx, membership.Topic, record.Encode())
	if err != nil {
		return wire.MembersChange{}, err
	}
	settled, err := mg.Until(ctx, after.Limit(), true, func() bool { return mg.Fold.Progress().Heads.Has(result.Stored[0]) })
	if !settled {
		return mg.describeChange(wire.MembersPending, mg.WaitingFor()), err
	}
	if t, _ := mg.roster().Latest(name); t.Epoch != roster.Epoch+1 || !slices.Equal(t.Addresses, addresses) {
		return wire.MembersChange{}, problem.New(problem.Conflict, "%s was not added: another change of members came first; look at the status, and try again", name)
	}
	return mg.describeChange(wire.MembersChanged, nil), nil
}

func (mg *Manager) checkAddition(roster *membership.Roster, name string, addresses []string) error {
	if len(addresses) == 0 || len(addresses) > maxAddresses {
		return problem.New(problem.Invalid, "give the listen.link address of each node of %s, from 1 to %d", name, maxAddresses)
	}
	for _, address := range addresses {
		if err := config.CheckDialable(address); err != nil {
			return problem.New(problem.Invalid, "%w", err)
		}
	}
	switch refusal := roster.Refusal(name); {
	case refusal != "":
		return problem.New(problem.Conflict, "%s cannot be added: %s", name, refusal)
	case mg.Config.Listen.Link == "":
		return problem.New(problem.Conflict, "%s could not pull from %s, which has no listen.link; add one to its file, and restart it", name, mg.Self.Region)
	case mg.Members.Adding(mg.Fold.Progress().Heads):
		return problem.New(problem.Conflict, "another addition has yet to settle: it waits for %v; add one region at a time", mg.WaitingFor())
	}
	return mg.checkNobodyAway(name)
}
