package api

import (
	"context"
	"net/http"

	"replicator/internal/base/problem"
	"replicator/internal/base/wire"
	"replicator/internal/feed/await"
	"replicator/internal/links/members"
)

const maxMembersBody = 16 << 10

var errMembersTooLarge = problem.New(problem.TooLarge, "the body is larger than %d KiB, which no change of members needs", maxMembersBody>>10)

func (s *server) postAddition(x *exchange) error {
	var a wire.Addition
	return s.changeMembers(x, &a, `{"region": "NAME", "addresses": ["HOST:PORT"]}`, func(ctx context.Context, after await.After) (wire.MembersChange, error) {
		return s.region.AddRegion(ctx, a.Region, a.Addresses, after)
	})
}

func (s *server) postRemoval(x *exchange) error {
	var r wire.Removal
	return s.changeMembers(x, &r, `{"regions": ["NAME"]}, perhaps with heir, force and dry_run`, func(ctx context.Context, after await.After) (wire.MembersChange, error) {
		return s.region.RemoveRegions(ctx, members.Removal{Regions: r.Regions, Heir: r.Heir, Force: r.Force, DryRun: r.DryRun, After: after})
	})
}

// changeMembers calls change once the body has been decoded into request.
func (s *server) changeMembers(x *exchange, request any, shape string, change func(context.Context, await.After) (wire.MembersChange, error)) error {
	after := x.query.after()
	if x.query.err != nil {
		return x.query.err
	}
	body, err := s.readBody(x, maxMembersBody, errMembersTooLarge, true)
	if err != nil {
		return err
	}
	defer body.release()
	if err := decodeStrictly(body.bytes, request, shape); err != nil {
		return err
	}
	var answer wire.MembersChange
	if err := s.wait(x.Context(), func(ctx context.Context) (err error) {
		answer, err = change(ctx, after)
		return err
	}); err != nil {
		return err
	}
	if answer.State == wire.MembersPending {
		return x.sendJSON(http.StatusAccepted, "application/json", answer)
	}
	return x.answer(answer)
}

func (s *server) postSuspension(x *exchange) error {
	return s.suspend(x, members.Suspension{Hold: true, DryRun: x.query.dryRun()})
}

func (s *server) deleteSuspension(x *exchange) error { return s.suspend(x, members.Suspension{}) }

func (s *server) suspend(x *exchange, q members.Suspension) error {
	q.Region, q.After = x.PathValue("name"), x.query.after()
	if x.query.err != nil {
		return x.query.err
	}
	var answer wire.Suspension
	if err := s.wait(x.Context(), func(ctx context.Context) (err error) {
		answer, err = s.region.SuspendRegion(ctx, q)
		return err
	}); err != nil {
		return err
	}
	return x.answer(answer)
}

func (s *server) postRejoin(x *exchange) error {
	var answer wire.Rejoin
	if err := s.wait(x.Context(), func(ctx context.Context) (err error) {
		answer, err = s.region.Rejoin(ctx)
		return err
	}); err != nil {
		return err
	}
	return x.answerRejoin(answer)
}

func (x *exchange) answerRejoin(answer wire.Rejoin) error {
	if answer.State == wire.RejoinStarted {
		return x.sendJSON(http.StatusAccepted, "application/json", answer)
	}
	return x.answer(answer)
}
