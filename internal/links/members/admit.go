package members

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"replicator/internal/base/member"
	"replicator/internal/base/problem"
	"replicator/internal/feed"
	"replicator/internal/mesh/membership"
)

// Applicant is a region that wants a snapshot to start from.
type Applicant struct {
	Region string
	// Rejoins is set for one that has been a member, and asks to be removed and added
	// again. Epoch is then that of its old data directory.
	Rejoins bool
	Epoch   uint16
}

// Admission answers an Applicant.
type Admission struct {
	// Waiting says why it must ask again. If it is empty, any snapshot of this region
	// from now on will do, and the applicant starts on it as a new origin of Member.
	Waiting string
	Member  member.Member
}

// Admit takes the next step toward an applicant's membership. It keeps no state, so
// the applicant may ask any member, as often as it likes.
func (mg *Manager) Admit(ctx context.Context, a Applicant) (Admission, error) {
	if err := feed.CheckName("region", a.Region); err != nil {
		return Admission{}, err
	}
	if err := mg.Ready(); err != nil {
		return Admission{}, err
	}
	p := mg.Fold.Progress()
	tenure, known := p.Roster.Latest(a.Region)
	wait := func(format string, args ...any) (Admission, error) {
		return Admission{Waiting: fmt.Sprintf(format, args...)}, nil
	}
	started := mg.Journal.Heads().OfMember(tenure.Member).Seq > 0
	switch {
	case a.Region == mg.Self.Region:
		return Admission{}, problem.New(problem.Conflict, "two regions are named %s; correct their files", a.Region)
	case !known, tenure.Until != 0 && !a.Rejoins:
		return wait("%s is not a member of the mesh of %s; run `region add %[1]s ADDRESS` there", a.Region, mg.Self.Region)
	case tenure.Until != 0:
		return mg.readmit(ctx, tenure)
	case mg.Links.Fenced().Has(tenure.Member):
		return wait("the removal of the earlier %s waits for %s", a.Region, strings.Join(mg.unsigned(), ", "))
	case !started && (!a.Rejoins || tenure.Epoch > a.Epoch):
		return Admission{Member: tenure.Member}, nil
	case !a.Rejoins:
		return wait("%s has run before, on another data directory; run `region rejoin` on this node", a.Region)
	}
	// The applicant's consent is its vote, so two regions need no force.
	lost := member.Set{tenure.Member}
	fence := membership.Fence{Lost: lost, Heir: p.Roster.Members.Without(lost)[0].Region, Forced: len(p.Roster.Members) == 2}
	if !mg.Links.KnowsMembers() {
		return wait("%s is still applying what has settled", mg.Self.Region)
	}
	proposed := mg.Links.Propose(fence)
	if !proposed {
		return wait("%s cannot remove the earlier %s: with %s, no majority would be left; if they are truly gone, run `region remove --force %[2]s` there",
			mg.Self.Region, a.Region, p.Roster.Members.Meet(mg.Links.Fenced()))
	}
	return wait("the earlier %s is being removed", a.Region)
}

func (mg *Manager) readmit(ctx context.Context, last membership.Tenure) (_ Admission, err error) {
	if away := mg.Away(); len(away) > 0 {
		return Admission{Waiting: fmt.Sprintf("the addition of %s waits until %s is back, or removed", last.Region, away)}, nil
	}
	p := mg.Fold.Progress()
	if _, added := p.Roster.Members.Named(last.Region); !added && !mg.Members.Adding(p.Heads) {
		if refusal := p.Roster.Refusal(last.Region); refusal != "" {
			return Admission{}, problem.New(problem.Conflict, "%s cannot be added: %s", last.Region, refusal)
		}
		addition := membership.Addition{Epoch: p.Roster.Epoch, Region: last.Region, Addresses: last.Addresses}
		_, err = mg.Writer.Record(ctx, membership.Topic, membership.Record{Addition: &addition}.Encode())
	}
	waiting := "the addition of " + last.Region + " is settling"
	if peers := slices.DeleteFunc(mg.WaitingFor(), func(peer string) bool { return peer == last.Region }); len(peers) > 0 {
		waiting = fmt.Sprintf("the addition of %s waits for %s", last.Region, strings.Join(peers, ", "))
	}
	return Admission{Waiting: waiting}, err
}
